"""The keys that say how long a task would have taken by hand."""

from textual.content import Content

from ae_kernel.answers import Guess, guesses
from ae_kernel.evidence.records import Policy
from ae_tui.widgets.styled_text import Part, line

KEYS = "asdf"


class GuessKeys:
    """A sample has them only if its ceiling covers the largest. With the small ones alone, it would be biased."""

    def __init__(self, policy: Policy | None) -> None:
        self.by_key: dict[str, Guess] = {}
        self.why_none = "These keys need the four answers of init, and no other value than the cost by hand."
        self._typical_minutes = 0.0
        if policy is None or policy.answers is None:
            return
        self._typical_minutes = policy.answers.minutes_by_hand
        offered = guesses(policy.answers, policy.assume.business_value_usd)
        if offered and policy.sampling and policy.sampling.max_business_value_usd < offered[-1].value_usd:
            self.why_none = f"These keys need init --limit max_business_value_usd={offered[-1].value_usd:.15g}."
        else:
            self.by_key = dict(zip(KEYS, offered, strict=False))

    def drawn(self, value_usd: object) -> Content:
        """One line, in which the key that gave this value is marked."""
        parts: list[Part] = [("By hand: ", "soft")]
        for key, guess in self.by_key.items():
            is_chosen = value_usd == guess.value_usd
            time = f" {guess.minutes:g} min"
            parts += [(key, "limit bold"), (f"{time} \u2713", "good bold") if is_chosen else time, "  "]
        return line(*parts, (f"otherwise {self._typical_minutes:g} min", "soft"))
