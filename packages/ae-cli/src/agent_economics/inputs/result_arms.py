"""From results, as a caller gives them, to the bundles of a study's arms."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.formats.json_text import read_json
from ae_adapters.results import read_results
from ae_adapters.results.attempts import ArmResults
from ae_adapters.system.memory import Readable
from ae_frontier.from_results.arm_bundles import arm_bundle
from ae_kernel import CheckSpec, EvidenceBundle, EvidenceError, Problem, TaskIdentity, evaluate_bundle
from ae_kernel.evidence.bundle import Places
from ae_kernel.phrases import SHOWN, listed, quoted
from agent_economics.inputs.expecting import RESULTS, expecting


class ResultsInput(Struct, frozen=True, kw_only=True):
    """Files of results, and the settings that all their arms share."""

    files: Sequence[Readable]
    settings: Mapping[str, Readable]
    """Any of `rates`, `baseline` and `policy`."""
    assume: Mapping[str, float | None]
    options: ReadOptions

    def arms(self, wanted: Sequence[str]) -> dict[str, ArmResults]:
        """The wanted arms, or all if none is named. Raises `EvidenceError`."""
        with expecting(self.files, RESULTS, self.settings):
            arms = read_results(self.files, self.options)
        for arm in wanted:
            if arm not in arms:
                problem = f"{quoted(arm)} is not an arm"
                fix = f"Name the arms as the results do: {listed(arms, SHOWN)}."
                raise EvidenceError(code="unknown-arm", where="the results", problem=problem, fix=fix)
        return {arm: own for arm, own in arms.items() if not wanted or arm in wanted}

    def bundles(self, arms: Mapping[str, ArmResults], tasks: Sequence[TaskIdentity]) -> dict[str, EvidenceBundle]:
        """Each arm under the settings and the assumptions. Raises `EvidenceError`."""
        documents: dict[str, Any] = {"rates": {}}
        names = {"rates": "a rate card (--rates)"}
        for part, file in self.settings.items():
            documents[part] = read_json(file, self.options)
            names[part] = file.name
        with expecting((), RESULTS, self.settings):
            bundles = {arm: arm_bundle(own, tasks, documents, Places(**names)) for arm, own in arms.items()}
        return {arm: bundle.assuming(**self.assume) for arm, bundle in bundles.items()}


def unknowns(bundles: Mapping[str, EvidenceBundle], checks: Sequence[CheckSpec]) -> list[Problem]:
    """What keeps any arm from a decision. Problems that have the same remedy are given once."""
    cases = (evaluate_bundle(bundle, checks) for bundle in bundles.values())
    by_remedy = {problem.fix: problem for case in cases for problem in case.problems}
    return list(by_remedy.values())
