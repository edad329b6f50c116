"""`review`: what the terminal app opens. It decides with the functions of `evaluate`, `frontier` and `compare`."""

import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Annotated, Unpack

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.catalog import KINDS
from ae_adapters.io.files import os_errors
from ae_adapters.io.folders import files_under, given_file
from ae_adapters.io.parquet_files import is_parquet
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.content import TaskContent
from ae_adapters.store import results
from ae_adapters.store.bundles.import_record import read_record
from ae_adapters.store.bundles.loading import FILE_NAMES
from ae_adapters.store.results.runs import arm_names
from ae_adapters.store.studies.study_files import plan_file
from ae_adapters.store.workspace.labelling import Labelling
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_frontier import FrontierCase
from ae_frontier.deciding.arms import Judging
from ae_frontier.deciding.study import OpenStudy
from ae_frontier.from_results.compare import Question
from ae_kernel import EvidenceError
from ae_kernel.costing.costs import TaskCost
from ae_kernel.sampling.order import in_sample_order
from agent_economics.decide.question import PreviousReport
from agent_economics.decide.question import Question as Asked
from agent_economics.errors import within_means
from agent_economics.inputs.breakdown import By, Since, Timezone, Until, breakdown_of
from agent_economics.inputs.evidence import Checks, EvidenceArguments, EvidenceInput, checks_of
from agent_economics.inputs.files import optional_path
from agent_economics.inputs.kinds import kind_of
from agent_economics.inputs.reading import kind_option
from agent_economics.inputs.where import Scratch
from agent_economics.options import Option, command, names, path_option, stated
from agent_economics.reviewing.opened import Opened, Terms
from agent_economics.reviewing.study_labels import StudyLabels
from agent_economics.reviewing.task_contents import RunContents, TaskContents, exports_by_arm, source_of
from agent_economics.reviewing.workplace import Workplace
from agent_economics.study import compare, frontier
from agent_economics.study.arms import Pairs, read_arms
from agent_economics.study.options import (
    ConfidenceLevel,
    Drop,
    HumanHourlyCost,
    MaxNetLossRate,
    PairBy,
    PairedOnly,
)
from agent_economics.traces.workspace.lock import locked
from agent_economics.traces.workspace.task_unit import with_remembered_unit

_OF_SOURCE = "the trace export that holds what each task said and did. In a comparison, give one for each arm"
_DEPTH = 3
_LARGE_BYTES = 4 * 1024**2
_KINDS = {"evidence": "one evidence folder or bundle", "plan": "a planned study", "results": "a comparison"}


class Found(Struct, frozen=True):
    """Something to review in a folder: one path, or several files of results that go together."""

    name: str
    kind: str
    paths: list[Path]


class Review:
    """The flags of `review`, and what a path gives under them. Raises `UsageError`, and `EvidenceError` for no path."""

    @command(without_flags=["bundle", "traces"], from_=kind_option(KINDS))
    def __init__(
        self,
        paths: Annotated[
            Sequence[Path],
            path_option("PATH", "evidence, a plan, runs or results to compare, or a folder", repeats=True),
        ],
        *,
        source: Annotated[Sequence[Path], path_option("[ARM=]PATH", _OF_SOURCE, repeats=True)] = (),
        by: By = None,
        since: Since = None,
        until: Until = None,
        timezone: Timezone = None,
        previous: PreviousReport = None,
        scratch: Scratch = None,
        drop: Drop = None,
        reference: Annotated[
            str | None, Option("ARM", "for a comparison: the configuration in use (default: ask)")
        ] = None,
        pair_by: PairBy = None,
        paired_only: PairedOnly = False,
        max_net_loss_rate: MaxNetLossRate = None,
        confidence_level: ConfidenceLevel = None,
        human_hourly_cost_usd: HumanHourlyCost = None,
        checks: Checks = None,
        **evidence: Unpack[EvidenceArguments],
    ) -> None:
        self.paths, self.reference, self.checks = paths, reference, checks_of(checks)
        self._sources, self._drop = list(map(source_of, source)), names(drop)
        question = Asked(breakdown=breakdown_of(by, timezone, since, until), previous=previous)
        self.by = question.breakdown.names
        self._workplace = Workplace(optional_path(scratch))
        arguments = evidence.copy()
        arguments["task_unit"] = None  # it is for the export whose content is shown
        self._deciding = Terms(arguments=arguments, checks=self.checks, question=question, workplace=self._workplace)
        self._pairs = Pairs(by=pair_by, only=paired_only)
        self._given = EvidenceInput(paths[0], evidence)
        self._arm_options = replace(self._given.options, task_unit=None) if source else self._given.options
        self._terms = stated(
            max_net_loss_rate=max_net_loss_rate,
            confidence_level=confidence_level,
            human_hourly_cost_usd=human_hourly_cost_usd,
        )
        for path in (*paths, *(export for _, export in self._sources)):
            with os_errors(path.name):
                path.stat()

    def close(self) -> None:
        """Remove any scratch files."""
        self._workplace.close()

    @contextmanager
    def telling(self, progress: Progress) -> Iterator[None]:
        """Long work within the block tells how far it has come."""
        self._workplace.progress = progress
        try:
            yield
        finally:
            self._workplace.progress = no_progress

    def is_large(self) -> bool:
        """Whether the paths are one thing to open, with so many bytes that several processes may read it sooner."""
        try:
            kind = self.kind_at(self.paths)
            paths = [path.parent if kind == "plan" and path.is_file() else path for path in self.paths]
            files = chain.from_iterable(files_under(path) if path.is_dir() else [given_file(path)] for path in paths)
            return kind != "folder" and any(size >= _LARGE_BYTES for size in accumulate(file.size for file in files))
        except (EvidenceError, OSError):  # opening it will say what is wrong
            return False

    def kind_at(self, paths: Sequence[Path]) -> str:
        """`plan`, `results`, `folder` (of several things) or `evidence`."""
        kind = "results" if len(paths) > 1 else kind_of(paths[0])
        if kind in ("plan", "results"):
            return kind
        if kind is None and self.reference and results.recognises(paths[0]):
            return "results"
        return "folder" if kind is None and paths[0].is_dir() else "evidence"

    def check_flags(self, kind: str) -> None:
        """Raises `EvidenceError` for a flag that would have no effect on this kind of thing."""
        meant_for = {
            "--by": ("evidence", self.by),
            "--previous": ("evidence", self._deciding.question.previous),
            "--since and --until": ("evidence", self._deciding.question.breakdown.period.is_bounded),
            "--drop": ("plan", self._drop),
        }
        for flag, (own_kind, is_given) in meant_for.items():
            if is_given and kind not in (own_kind, "folder"):
                problem = f"is for {_KINDS[own_kind]}, and this is {_KINDS[kind]}"
                raise EvidenceError(code="flag-does-not-apply", where=flag, problem=problem, fix="Leave it out.")

    def contents(self, folder: Path) -> list[Found]:
        """What the folder offers. Raises `EvidenceError` if that is nothing."""
        found = list(_found_in(folder, folder))
        if not found:
            fix = "Give an evidence folder, a bundle, a plan or results. For a trace export, run init first."
            where = folder.resolve().name
            raise EvidenceError(code="nothing-to-read", where=where, problem="holds nothing to review", fix=fix)
        return found

    def decision(self, path: Path, by: tuple[str, ...]) -> Opened:
        """The evidence, decided as by `evaluate --by`."""
        return Opened(path, self._deciding, by)

    def study(self, plan: Path) -> FrontierCase:
        """The case of `frontier`, with each arm's tasks."""
        return frontier.decide(plan, self.checks, self._arm_options, self._given.accept, self._drop, keep_tasks=True)

    def study_labels(
        self, plan: Path, case: FrontierCase, contents: Mapping[str, Callable[[TaskCost], TaskContent]]
    ) -> Callable[[], StudyLabels] | None:
        """What opens the study's labels, if it is a sample whose arms are evidence folders."""
        folders = _folders_of(plan, case)
        if case.sample_seed is None or not all(self.outcomes_file(folder) for folder in folders.values()):
            return None
        judging = Judging(checks=self.checks, accept=self._given.accept, drop=self._drop, keep_tasks=True)

        @within_means()
        def opened() -> StudyLabels:
            study = OpenStudy(plan_file(plan), judging, self._arm_options)
            if not study.takes_labels:
                raise EvidenceError(study.case.problems)
            return StudyLabels(study, folders, contents, self._arm_options, self.checks)

        return opened

    def arms(self, paths: Sequence[Path]) -> list[str]:
        """The arms in these results. Raises `EvidenceError`."""
        return sorted(read_arms(paths, self._arm_options, self._pairs.by))

    def comparison(self, paths: Sequence[Path], reference: str) -> FrontierCase:
        """The case of `compare`, with each arm's tasks. Raises `EvidenceError`."""
        question = Question(reference=reference, assume=self._given.assume, **self._terms)
        return compare.answer(
            question, paths, self._given.parts.get("rates"), self._arm_options, self._pairs, keep_tasks=True
        )

    def run_contents(self, case: FrontierCase) -> dict[str, Callable[[TaskCost], TaskContent]]:
        """For each arm with a `--source`, what gives the content of its runs. Raises `EvidenceError`."""
        if not case.comparisons:
            return {}
        by_arm = exports_by_arm(self._sources, [*(arm.arm_id for arm in case.arms), *self._drop])
        runs = dict(zip(arm_names(self.paths), self.paths, strict=True))
        runs |= {arm: folder for arm, folder in _folders_of(self.paths[0], case).items() if folder.is_dir()}
        return {
            arm: RunContents(exports, self._source_options(runs.get(arm), exports)).of
            for arm, exports in by_arm.items()
            if arm not in self._drop
        }

    def _source_options(self, evidence: Path | None, exports: Sequence[Path]) -> ReadOptions:
        """Without `--task-unit`, the exports are read with the one that the evidence folder remembers."""
        options = self._given.options
        if options.task_unit or evidence is None:
            return options
        return with_remembered_unit(options, read_record(evidence, options).task_unit, exports)

    def outcomes_file(self, path: Path) -> Path | None:
        """The file that takes the labels of this evidence, if it has one."""
        file: Path = self._given.parts.get("outcomes", path / FILE_NAMES["outcomes"])
        return file if file.is_file() and not is_parquet(file) else None

    def labelling(self, outcomes: Path, opened: Opened, earlier: Labelling | None = None) -> Labelling:
        """The file, open for labels, in the sample order if the evidence has one. Raises `EvidenceError`.

        An `earlier` pass goes on, unless someone else has changed the file.
        """
        goes_on = earlier is not None and earlier.sheet.is_current()
        lock = partial(locked, outcomes.parent)
        labelling = earlier if earlier and goes_on else Labelling(OutcomeSheet(outcomes, self._given.options), lock)
        order = None
        if opened.bundle is not None and (sampling := opened.bundle.policy.sampling) is not None:
            order = in_sample_order(opened.task_ids, sampling.seed)
        labelling.follow(order)
        return labelling

    def content(self, path: Path, task_ids: Sequence[str]) -> Callable[[str], TaskContent]:
        """Gives the content of each task of this evidence, from `--source`. Raises `EvidenceError`."""
        if self._sources:
            exports = [export for _, export in self._sources]
            return TaskContents(exports, self._source_options(path, exports), task_ids).of
        hint = (
            "Evidence holds no request and no answer. To read them here, quit and run:\n\n"
            f"  agent-economics review {shlex.quote(str(path))} --source EXPORT\n\n"
            "EXPORT is the file or folder that you gave to init. Nothing from it is stored."
        )
        return lambda task_id: TaskContent(note=hint)


def _folders_of(plan: Path, case: FrontierCase) -> dict[str, Path]:
    places = case.plan.arms if case.plan else {}
    return {arm: plan_file(plan).parent / place for arm, place in places.items() if arm not in case.dropped_arms}


def _found_in(folder: Path, root: Path) -> Iterator[Found]:
    entries = sorted(folder.iterdir()) if os.access(folder, os.R_OK | os.X_OK) else []
    kinds = {path: kind_of(path) for path in entries if not path.name.startswith(".")}
    logs = [path for path, kind in kinds.items() if kind == "results"]
    if len(logs) > 1:
        yield Found((folder.relative_to(root) / "*").as_posix(), f"{len(logs)} results together", logs)
    for path, kind in kinds.items():
        relative = path.relative_to(root)
        if kind:
            yield Found(relative.as_posix(), kind, [path])
        elif os.path.isdir(path) and len(relative.parts) < _DEPTH:  # noqa: PTH112
            yield from _found_in(path, root)
