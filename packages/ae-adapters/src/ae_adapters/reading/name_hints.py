"""What the name of a column, a score or a model suggests. Only common English words are known."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

FAILURES = frozenset(
    ("fail", "failed", "failure", "error", "bad", "wrong", "incorrect", "unacceptable", "unresolved", "unsolved")
)
GOOD_NEWS = frozenset(("acceptable", "pass", "passed", "success", "correct", "resolved", "solved", "ok"))
_HARM = re.compile(
    r"errors|failures|escalat\w+|reopen\w*|refunded|revert\w*|handoff|handover|hallucinat\w+|toxic\w*|harmful\w*|"
    r"malicious\w*|unsafe|bias|biased|jailbr\w+|injection|leak\w*|pii|refus\w+|violat\w+|frustrat\w+|complain\w+|"
    r"profan\w+|offensive|irrelevant|unhelpful|inaccura\w+|contradict\w+|defects?|flagged"
)
_TURNS_IT_ROUND = GOOD_NEWS | {"no", "not", "non", "free", "without", "avoided", "fixed", "handled", "recovered"}
_MODEL_WORDS = frozenset(("judge", "llm", "gpt", "claude", "gemini", "grader", "predicted", "autoeval"))

_MODEL_NAME = re.compile(
    r"gpt|claude[-_ ]?\d|gemini[-_ ]|llama|mistral|deepseek|qwen|grok-|glm-|kimi-|\b(?:opus|sonnet|haiku|o[134])\b",
    re.IGNORECASE,
)
_SNAPSHOT = re.compile(r"20\d\d-?\d\d-?\d\d|-v\d+:\d+")
_VERSION = re.compile(r"(\d+)(?:[._-](\d)(?![\db]))?(o\b)?")
_SIZES = frozenset(("nano", "mini", "lite", "flash", "turbo", "pro", "haiku", "sonnet", "opus", "small", "large"))


def words_of(name: str) -> set[str]:
    """The words of `Work (h)`, `is_escalated` or `isEscalated`, in lower case."""
    return {word.lower() for word in _WORD.findall(name)}


def names_a_judge(name: str) -> bool:
    """Whether a column or a score of this name may hold a model's verdicts."""
    return not _MODEL_WORDS.isdisjoint(words_of(name))


def names_a_failure(name: str) -> bool:
    """Whether yes, or a high score, is bad news under this name. It is for `toxicity`, and not for `error_free`."""
    words = words_of(name)
    return any(word in FAILURES or _HARM.fullmatch(word) for word in words) and words.isdisjoint(_TURNS_IT_ROUND)


def is_model_name(text: str) -> bool:
    """Whether this names a model of a well-known family."""
    return _MODEL_NAME.search(text) is not None


def may_mean_model(text: str, model: str) -> bool:
    """Whether `text` can stand for this model, as `Sonnet 4.5` does for `claude-sonnet-4-5-20250929`."""
    own, other = (_SNAPSHOT.sub("", name.lower().rpartition("/")[2]) for name in (text, model))
    own_version, other_version = _VERSION.search(own), _VERSION.search(other)
    if own_version and other_version and own_version.groups() != other_version.groups():
        return False
    own_sizes, other_sizes = words_of(own) & _SIZES, words_of(other) & _SIZES
    names_only_a_family = not own_version and not own_sizes
    return bool(words_of(own) & words_of(other)) and (names_only_a_family or own_sizes == other_sizes)
