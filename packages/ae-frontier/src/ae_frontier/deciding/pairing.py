"""Line the arms up task by task. An unmatched task is a problem, and is never dropped."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import fsum
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.io.formats.groups import groups_at
from ae_adapters.store.studies.study_files import inside
from ae_adapters.store.studies.task_manifest import read_task_manifest
from ae_frontier.planning.plan import Plan
from ae_kernel import Problem, TaskIdentity
from ae_kernel.errors import Gather
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.validation import normal_id
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, quoted
from ae_kernel.sampling.order import in_sample_order

IF_SPLIT = "If each task went to only one arm, use compare --unpaired."


class Results:
    """One arm's attempts, task by task in the order of the pairing. A task's trials are one unit."""

    def __init__(self, acceptable: list[bool], costs_usd: list[float], trials: int) -> None:
        self.trials = trials
        starts = range(0, len(acceptable), trials)
        self.first = acceptable[::trials]
        """The outcome of each task's lowest trial."""
        self.successes: Sequence[int] = acceptable if trials == 1 else [sum(acceptable[n : n + trials]) for n in starts]
        self.costs_usd = costs_usd if trials == 1 else [fsum(costs_usd[n : n + trials]) / trials for n in starts]
        self.acceptable_rate = sum(acceptable) / len(acceptable)
        self.total_cost_usd = fsum(costs_usd)
        self.mean_cost_usd = self.total_cost_usd / len(costs_usd)

    @property
    def noise_floor(self) -> float | None:
        """The arm's breakage against a rerun of itself."""
        pairs = self.trials * (self.trials - 1) * len(self.first)
        return rounded(sum(passed * (self.trials - passed) for passed in self.successes) / pairs) if pairs else None


class Pairing:
    """The frozen tasks in order of input digest, so that renaming a task or an arm changes no resample."""

    def __init__(self, identities: Sequence[TaskIdentity], name: str = "the task manifest") -> None:
        self.name = name
        self.attempts = sorted(identities, key=lambda identity: (identity.input_digest, identity.trial or 0))
        self.inputs: dict[str, list[TaskIdentity]] = {}
        for identity in self.attempts:
            self.inputs.setdefault(identity.input_digest, []).append(identity)
        self.tasks = [trials[0] for trials in self.inputs.values()]
        self.trials = max(Counter(map(len, self.inputs.values())).most_common(1), default=(1, 0))[0]

    def problems(self, where: str) -> Iterator[Problem]:
        """Rows that would count one input as several independent tasks, or weigh tasks unequally, or hide a group."""
        repeated = [rows for rows in self.inputs.values() if len(rows) > 1]
        shared = [row.task_id for rows in repeated if not _has_distinct_trials(rows) for row in rows]
        unequal = [rows[0].task_id for rows in self.inputs.values() if len(rows) != self.trials]
        mixed = [rows[0].task_id for rows in repeated if not _is_judged_alike(rows)]
        if shared:
            fix = "Keep one task for each input, or give its repeats distinct trial numbers."
            yield about_tasks(shared, where, "an input digest is shared by {tasks}", fix, code="uneven-trials")
        elif unequal:
            problem = f"most tasks have {counted(self.trials, 'trial')}, but not {{tasks}}"
            fix = "Run every task equally often, and keep failed runs."
            yield about_tasks(unequal, where, problem, fix, code="uneven-trials")
        if mixed:
            problem = "the groups or rubric_version differ between the trials of {tasks}"
            yield about_tasks(mixed, where, problem, "Give all trials of a task the same.", code="uneven-trials")
        gather = Gather()
        for groups, task_id in {task.groups: task.task_id for task in self.tasks}.items():
            gather(groups_at, groups, f"{where}, the groups of task {quoted(task_id)}")
        yield from gather.problems

    def members(self, group: str) -> list[int]:
        """The positions of the tasks in a group, whatever its case and spacing, also where commas list it with others."""
        name = _folded(group)
        matching = {groups for groups in {task.groups for task in self.tasks} if name in _spellings(groups)}
        return [position for position, task in enumerate(self.tasks) if task.groups in matching]

    def in_sample_order(self, seed: int, group: str | None = None) -> list[str]:
        """The IDs of all tasks, or of those in a group."""
        tasks = self.tasks if group is None else [self.tasks[n] for n in self.members(group)]
        return in_sample_order([task.task_id for task in tasks], seed)

    def repeats_in_a_sample(self, where: str) -> Iterator[Problem]:
        """The problem of trials, if there are any. The order of a sample knows only tasks."""
        if self.trials > 1:
            problem = f"each task has {self.trials} trials, and a sample takes one"
            yield Problem(code="uneven-trials", where=where, problem=problem, fix="Keep one trial, or label them all.")

    def mismatches(self, task_ids: Collection[str], own: Sequence[TaskIdentity], where: str) -> Iterator[Problem]:
        """How an arm's tasks and its own identities differ from the frozen ones."""
        frozen = {identity.task_id: identity for identity in self.attempts}
        if task_ids and frozen and frozen.keys().isdisjoint(task_ids):
            first = f"its first is {quoted(min(task_ids))}, against {quoted(min(frozen))}"
            fix = f"Give a task one ID in every arm. For a run's own evidence, name what holds that ID with --pair-by. {IF_SPLIT}"
            problem = f"shares no task ID with {self.name}: {first}"
            all_ids = tuple(sorted({*task_ids, *frozen}))
            yield Problem(code="unpaired-tasks", where=where, problem=problem, fix=fix, task_ids=all_ids)
            return
        if lacking := sorted(frozen.keys() - task_ids):
            fix = "Run them, and keep failed runs as unacceptable outcomes."
            yield about_tasks(lacking, where, "lacks {tasks}", fix, code="unpaired-tasks")
        if extra := sorted(set(task_ids) - frozen.keys()):
            fix = (
                "Correct their IDs, or run them in every arm of a new study. Remove only what was never part of the study. "
                "If the plan is not predeclared and the arms have grown, run plan again."
            )
            yield about_tasks(extra, where, f"has {{tasks}} outside {self.name}", fix, code="unpaired-tasks")
        differing = [(mine, frozen[mine.task_id]) for mine in own if frozen.get(mine.task_id, mine) != mine]
        for field in ("input_digest", "rubric_version", "trial", "groups"):
            stated = [(mine, theirs) for mine, theirs in differing if getattr(mine, field) not in (None, ())]
            if pairs := [(mine, theirs) for mine, theirs in stated if _stated(mine, field) != _stated(theirs, field)]:
                values = " against ".join(quoted(str(getattr(side, field))) for side in pairs[0])
                problem = f"its {field} differs from that of {self.name} for {{tasks}}: {values}"
                fix = "Run every arm on the same tasks, and judge it by the same rubric."
                yield about_tasks([mine.task_id for mine, _ in pairs], where, problem, fix, code="unpaired-tasks")

    def line_up(self, attempts: Mapping[str, tuple[bool, float]]) -> Results:
        """An arm's outcome and cost for each task ID, in this order."""
        rows = [attempts[identity.task_id] for identity in self.attempts]
        return Results([row[0] for row in rows], [row[1] for row in rows], self.trials)


def _folded(group: str) -> str:
    return "".join(normal_id(group).casefold().split())


def _spellings(groups: Sequence[str]) -> set[str]:
    return {_folded(name) for group in (*groups, *_listed(groups)) for name in (group, *group.split(","))}


def _listed(groups: Sequence[str]) -> tuple[str, ...]:
    """A manifest keeps its digest, so it may hold a whole list as one name. `problems` refuses one that is broken."""
    return Gather()(groups_at, groups, "") or ()


def _stated(identity: TaskIdentity, field: str) -> object:
    return _listed(identity.groups) if field == "groups" else getattr(identity, field)


def _has_distinct_trials(rows: Sequence[TaskIdentity]) -> bool:
    numbers = {row.trial for row in rows if row.trial is not None}
    return len(numbers) == len(rows)


def _is_judged_alike(rows: Sequence[TaskIdentity]) -> bool:
    return len({(row.groups, row.rubric_version) for row in rows}) == 1


def read_pairing(plan: Plan, file: Path, options: ReadOptions) -> tuple[Pairing, str]:
    """The plan's tasks, and the digest that their manifest has now. Raises `EvidenceError`."""
    path = inside(file.parent, plan.task_manifest, f"{file.name}, task_manifest")
    identities, digest = read_task_manifest(path, options, plan.task_manifest)
    return Pairing(identities), digest
