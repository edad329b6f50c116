"""What `verify` returns."""

from ae_kernel.phrases import counted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section
from agent_economics.results import PlainResult, Refusal
from agent_economics.verification.report_diff import Difference
from agent_economics.verification.signature import Signer
from agent_economics.verification.stored_report import Json

_REPORT_AGREES = "The evidence gives the report's decision, figures and sentences."
_PLAN_AGREES = "The study has this very plan, and its tasks."
_IN_JSON = ", listed by --format json"


class Verification(PlainResult):
    """Whether a report agrees with its evidence. It is true only if the report does."""

    def __init__(
        self,
        fresh: Json,
        differences: list[Difference],
        notices: list[str],
        next_steps: list[str],
        signer: Signer | None,
    ) -> None:
        self.verified = not differences
        self._decision, self._signer = fresh.get("decision"), signer
        self._verdict = f"{self._decision or 'the plan'} {fresh.get('selected_arm') or ''}".rstrip()
        self._differences, self._notices, self._next_steps = differences, notices, next_steps

    def __bool__(self) -> bool:
        return self.verified

    def _data(self) -> object:
        return {
            "verified": self.verified,
            "decision": self._decision,
            "differences": [difference._asdict() for difference in self._differences],
            "notices": self._notices,
            "next_steps": self._next_steps,
            "signer": self._signer,
        }

    def _markdown(self) -> str:
        verdict = markdown_text(self._verdict)
        if self.verified:
            agrees = _REPORT_AGREES if self._decision else _PLAN_AGREES
            opening = [f"# Verified: {verdict}", agrees]
        else:
            gives = f" The evidence gives {verdict}." if self._decision else ""
            opening = ["# Not verified", f"{counted(len(self._differences), 'difference')}.{gives}"]
        return document(
            *opening,
            markdown_text(self._signer.sentence()) if self._signer else "",
            bullets(self._differences, lambda row: f"{row.kind.capitalize()}, {row.where}: {row.what}.", rest=_IN_JSON),
            section("Notices", bullets(self._notices, rest=_IN_JSON)),
            section("What to do next", bullets(self._next_steps)),
        )

    def _summary(self) -> str:
        if self.verified:
            return f"verified, {self._verdict}"
        return f"not verified, {counted(len(self._differences), 'difference')}"


class Unverifiable(Refusal):
    """The report or its evidence cannot be read, so nothing is verified."""

    verified = False

    def __bool__(self) -> bool:
        return False

    def _data(self) -> object:
        return {"verified": False, "decision": "INCOMPLETE", "problems": self.problems}
