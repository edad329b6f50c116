"""Tell a prompt that only lets the agent go on from one that asks for something new."""

import re
import unicodedata

_LONGEST = 60
_PHRASES = {
    "English": "y, yes, yeah, yep, yup, ok, okay, sure, no, nope, please, pls, thanks, thank you, great, good, perfect, "
    "sounds good, looks good, lgtm, agreed, approved, confirm, confirmed, correct, continue, go, go on, go ahead, "
    "go for it, proceed, carry on, keep going, resume, do it, do that, do so, lets do it, lets go, try again, retry, "
    "continue from where you left off, continue where you left off",
    "Spanish": "sí, si, vale, dale, de acuerdo, continúa, continua, continuar, sigue, adelante, hazlo, por favor, "
    "gracias, inténtalo de nuevo, intenta de nuevo",
    "Portuguese": "sim, não, prossiga, pode continuar, pode seguir, tente novamente, tenta de novo, obrigado, obrigada",
    "French": "oui, non, daccord, continuez, vas y, allez y, réessaie, réessaye, réessayez, merci, stp, sil te plaît",
    "German": "ja, nein, weiter, mach weiter, weitermachen, fortfahren, mach das, nochmal, versuch es nochmal, bitte, danke",
    "Italian": "sì, va bene, vai, procedi, prosegui, riprova, per favore, grazie",
    "Dutch": "nee, ga door, ga verder, probeer opnieuw, bedankt",
    "Polish": "tak, nie, dalej, kontynuuj, spróbuj ponownie, dzięki",
    "Turkish": "evet, hayır, tamam, devam, devam et, tekrar dene",  # noqa: RUF001
    "Russian": "да, нет, ок, хорошо, давай, дальше, продолжай, продолжи, продолжить, попробуй ещё раз, "
    "попробуй еще раз, пожалуйста, спасибо",
    "Chinese": "是, 是的, 好, 好的, 可以, 对, 對, 继续, 繼續, 继续吧, 请继续, 請繼續, 重试, 重試, 再试一次, 再試一次, 谢谢, 謝謝",
    "Japanese": "はい, いいえ, 続けて, 続けてください, 続行, 進めて, 進めてください, お願いします, もう一度, ありがとう",
    "Korean": "네, 예, 응, 아니요, 계속, 계속해, 계속해줘, 진행해, 진행해줘, 다시 시도, 감사합니다",
}
_KNOWN = frozenset(tuple(phrase.split()) for phrases in _PHRASES.values() for phrase in phrases.split(","))
_APOSTROPHE = re.compile("['\u2019]")
_BETWEEN_WORDS = re.compile(r"[\s,.!…。、-]+")


def is_follow_up(prompt: str) -> bool:
    """Whether the prompt consists of nothing but known phrases, such as "Yes, go ahead." Any other word is a request."""
    if len(prompt) > _LONGEST:
        return False
    plain = _APOSTROPHE.sub("", unicodedata.normalize("NFKC", prompt).lower())
    words = tuple(filter(None, _BETWEEN_WORDS.split(plain)))
    phrase_ends = [0]
    for end in range(1, len(words) + 1):
        if any(words[start:end] in _KNOWN for start in phrase_ends):
            phrase_ends.append(end)
    return bool(words) and phrase_ends[-1] == len(words)
