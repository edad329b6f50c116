"""From the results on a command line to the bundles of a study's arms."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from ae_adapters.bundles.loading import SETTINGS
from ae_adapters.formats.json_text import read_json
from ae_adapters.results import read_results
from ae_adapters.results.attempts import ArmResults
from ae_cli.inputs import RESULTS, expecting, read_options
from ae_frontier.from_results.arm_bundles import arm_bundle
from ae_kernel import EvidenceBundle, EvidenceError, Problem, TaskIdentity, evaluate_bundle
from ae_kernel.evidence.bundle import Places
from ae_kernel.phrases import SHOWN, listed, quoted


def read_arms(args: Namespace, wanted: Sequence[str]) -> dict[str, ArmResults]:
    """The wanted arms, or all if none is named."""
    with expecting(args, args.results, RESULTS):
        arms = read_results(args.results, read_options(args))
    if absent := [arm for arm in wanted if arm not in arms]:
        fix = f"Name the arms as the results do: {listed(arms, SHOWN)}."
        raise EvidenceError(
            code="unknown-arm", where="the results", problem=f"{quoted(absent[0])} is not an arm", fix=fix
        )
    return {arm: own for arm, own in arms.items() if not wanted or arm in wanted}


def unknowns(args: Namespace, bundles: Mapping[str, EvidenceBundle]) -> list[Problem]:
    """What keeps any arm from a decision, each kind once."""
    cases = (evaluate_bundle(bundle, args.checks) for bundle in bundles.values())
    return list({problem.fix: problem for case in cases for problem in case.problems}.values())


def bundles_of(
    args: Namespace, arms: Mapping[str, ArmResults], tasks: Sequence[TaskIdentity]
) -> dict[str, EvidenceBundle]:
    """Each arm under the rates, baseline, policy and assumptions that the flags give."""
    options = read_options(args)
    files = {part: path for part in SETTINGS if (path := getattr(args, part))}
    settings: dict[str, Any] = {"rates": {}}
    settings |= {part: read_json(path, options) for part, path in files.items()}
    places = Places(**{"rates": "a rate card (--rates)"} | {part: path.name for part, path in files.items()})
    with expecting(args, (), RESULTS):
        bundles = {arm: arm_bundle(own, tasks, settings, places) for arm, own in arms.items()}
    return {arm: bundle.assuming(**dict(args.assume)) for arm, bundle in bundles.items()}
