"""The result of comparing configurations, and the files that record it."""

from pathlib import Path

from ae_adapters.io.writing import write_together
from ae_frontier import FrontierCase
from ae_kernel.phrases import counted
from ae_render.renderers import Renderer, renderers_of
from agent_economics.results import Result, incomplete_summary, renderer


class Study(Result):
    """Each candidate against the reference. `case` holds all that the decision rests on."""

    def __init__(self, case: FrontierCase) -> None:
        self.case = case
        self.decision = case.decision
        self.problems = case.problems
        self.metrics = {comparison.candidate_arm: comparison for comparison in case.comparisons} or None
        """Each candidate's rates and bounds against the reference."""

    def render(self, format: str) -> str:
        return renderer("study", format).render(self.case)

    def _summary(self) -> str:
        if self.problems:
            return incomplete_summary(self.problems)
        verdict = f"{self.decision} {self.case.selected_arm or ''}".rstrip()
        return f"{verdict}, {counted(len(self.case.comparisons), 'candidate')} against {self.case.reference_arm}"


def artifacts_in(folder: Path | None) -> dict[Path, Renderer]:
    """The files that record a study in this folder, one for each format."""
    if folder is None:
        return {}
    return {folder / f"frontier{writer.suffix}": writer for writer in renderers_of("study").values()}


def write_artifacts(case: FrontierCase, folder: Path | None) -> None:
    """Write them all, so that an old one never stands beside a new one. Raises `EvidenceError`."""
    write_together((path, writer.render(case).encode()) for path, writer in artifacts_in(folder).items())
