"""What `review` finds at a path, loaded under the command's flags."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ae_adapters import results
from ae_adapters.bundles.loading import FILE_NAMES
from ae_adapters.tracing.readers import reader_of
from ae_adapters.workspace.labelling import Labelling
from ae_adapters.workspace.outcome_sheet import OutcomeSheet
from ae_cli.commands.compare import compare
from ae_cli.console.output import within_means
from ae_cli.inputs import load_bundle, read_options
from ae_frontier import FrontierCase, run_frontier
from ae_kernel import ContractError, EvidenceError
from ae_kernel.engine import judged, refused
from ae_kernel.errors import problems_of
from ae_tui.subjects import Choice, Choices, Evidence, Subject
from agent_economics.inputs.kinds import kind_of

_DEPTH = 3


@within_means()
def subject_at(paths: Sequence[Path], args: Namespace) -> Subject:
    """One path of any kind, or several files of results. Raises `EvidenceError` if there is nothing to show."""
    path = paths[0]
    kind = "results" if paths[1:] else kind_of(path)
    if kind == "plan":
        return _study(path, args)
    if kind == "results" or (kind is None and args.reference and results.recognises(path)):
        return _results(paths, args)
    if kind is None and path.is_dir():
        if choices := list(_choices(path, path, args)):
            return Choices("Which do you want to review?", choices)
        fix = "Give an evidence folder, a bundle, a plan or results. For a trace export, run init first."
        raise EvidenceError(
            code="nothing-to-read", where=path.resolve().name, problem="holds nothing to review", fix=fix
        )
    return _evidence(path, args)


def _choices(folder: Path, root: Path, args: Namespace) -> Iterator[Choice]:
    entries = sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else []
    kinds = {path: kind_of(path) for path in entries if not path.name.startswith(".")}
    if len(logs := [path for path, kind in kinds.items() if kind == "results"]) > 1:
        name = (folder.relative_to(root) / "*").as_posix()
        yield Choice(name, f"{len(logs)} results together", partial(subject_at, logs, args), f"{len(logs)} results")
    for path, kind in kinds.items():
        if kind:
            yield Choice(path.relative_to(root).as_posix(), kind, partial(subject_at, [path], args))
        elif os.path.isdir(path) and len(path.relative_to(root).parts) < _DEPTH:  # noqa: PTH112
            yield from _choices(path, root, args)


def _evidence(path: Path, args: Namespace) -> Evidence:
    named = Namespace(**vars(args) | {"path": path, "bundle": None, "traces": None, "task_unit": None})
    try:
        bundle = load_bundle(named)
        case = judged(bundle, args.checks)
    except (EvidenceError, ContractError) as error:
        bundle, case = None, refused(error, args.checks)
    sheet = args.outcomes or path / FILE_NAMES["outcomes"]
    return Evidence(case, bundle, partial(_labelling, sheet, args) if sheet.is_file() else None)


def _study(path: Path, args: Namespace) -> FrontierCase:
    try:
        return run_frontier(path, args.checks, options=read_options(args), keep_tasks=True)
    except (EvidenceError, ContractError) as error:
        return FrontierCase(problems=problems_of(error))


def _results(paths: Sequence[Path], args: Namespace) -> Subject:
    if args.reference:
        return compare(paths, args, keep_tasks=True)
    arms = sorted(results.read_results(paths, read_options(args)))
    choices = [
        Choice(arm, "arm", partial(_results, paths, Namespace(**vars(args) | {"reference": arm})), f"against {arm}")
        for arm in arms
    ]
    return choices[0].load() if len(choices) == 1 else Choices("Which arm is the reference?", choices)


def _labelling(path: Path, args: Namespace) -> Labelling:
    options = read_options(args)
    sheet = OutcomeSheet(path, options)
    if not args.prompt_sources:
        return Labelling(
            sheet, {}, "To see each task's prompt here, start with --source PATH, the export that init read."
        )
    if (reader := reader_of(args.prompt_sources, options)) is None:
        raise EvidenceError(
            code="nothing-to-read",
            where="--source",
            problem="holds no trace export",
            fix="Give the export that init read.",
        )
    prompts = reader.read_prompts(args.prompt_sources, options)
    if options.task_unit is None and prompts.keys().isdisjoint(sheet.values):
        prompts = reader.read_prompts(args.prompt_sources, replace(options, task_unit="session"))
    return Labelling(
        sheet, prompts, "The source has no prompt for this task. If init had a --task-unit, pass the same."
    )
