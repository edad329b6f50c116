"""What `verify` returns."""

from ae_kernel.phrases import counted
from ae_render.primitives.escaping import markdown_text
from ae_render.primitives.markdown import bullets, document, section
from agent_economics.inputs.stored_report import Json
from agent_economics.results import PlainResult, Refusal
from agent_economics.trust.report_diff import Difference
from agent_economics.trust.signature import Signer

_REPORT_AGREES = "The evidence gives the report's decision, figures and sentences."
_FIGURES_AGREE = "The evidence gives the report's digests, decisions, figures and codes."
_OTHER_WORDING = "The report has another release's wording, or none recorded. Read these sentences in place of its own."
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
        sentences_checked: bool = True,
    ) -> None:
        self.verified = not differences
        self._sentences_checked = sentences_checked
        self._sentences = [] if sentences_checked else _sentences_of(fresh)
        self._caveat = "" if sentences_checked else " (the sentences were not checked)"
        self._decision, self._signer = fresh.get("decision"), signer
        self._verdict = f"{self._decision or 'the plan'} {fresh.get('selected_arm') or ''}".rstrip()
        self._differences, self._notices, self._next_steps = differences, notices, next_steps

    def __bool__(self) -> bool:
        return self.verified

    def _data(self) -> object:
        return {
            "verified": self.verified,
            "decision": self._decision,
            "sentences_checked": self._sentences_checked,
            "sentences": self._sentences,
            "differences": [difference._asdict() for difference in self._differences],
            "notices": self._notices,
            "next_steps": self._next_steps,
            "signer": self._signer,
        }

    def _markdown(self) -> str:
        verdict = markdown_text(self._verdict)
        if self.verified:
            report_agrees = _REPORT_AGREES if self._sentences_checked else _FIGURES_AGREE
            opening = [f"# Verified: {verdict}{self._caveat}", report_agrees if self._decision else _PLAN_AGREES]
        else:
            gives = f" The evidence gives {verdict}." if self._decision else ""
            opening = [f"# Not verified{self._caveat}", f"{counted(len(self._differences), 'difference')}.{gives}"]
        sentences = bullets(self._sentences, most=len(self._sentences))
        return document(
            *opening,
            markdown_text(self._signer.sentence()) if self._signer else "",
            bullets(self._differences, lambda row: f"{row.kind.capitalize()}, {row.where}: {row.what}.", rest=_IN_JSON),
            section("What this release says", _OTHER_WORDING, sentences) if sentences else "",
            section("Notices", bullets(self._notices, rest=_IN_JSON)),
            section("What to do next", bullets(self._next_steps)),
        )

    def _summary(self) -> str:
        if self.verified:
            return f"verified, {self._verdict}{self._caveat}"
        return f"not verified, {counted(len(self._differences), 'difference')}"


def _sentences_of(report: Json) -> list[str]:
    problems = [f"{row['where']}: {row['problem']}." for row in report["problems"]]
    sentences = [*report["reasons"], *problems, *report["next_steps"], *report["warnings"], *report["limits"]]
    return list(dict.fromkeys(sentences))


class Unverifiable(Refusal):
    """The report or its evidence cannot be read, so nothing is verified."""

    verified = False

    def __bool__(self) -> bool:
        return False

    def _data(self) -> object:
        return {"verified": False, "decision": "INCOMPLETE", "problems": self.problems}
