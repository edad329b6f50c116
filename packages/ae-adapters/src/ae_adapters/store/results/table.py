"""`source.results-table@1`: one row an attempt."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import Attempt
from ae_adapters.families.attempts.parts import ASSUME_COST, UNVERSIONED, Cause, Part, stem_of, trial_id
from ae_adapters.io.formats.cells import BLANKS, CellError, bare
from ae_adapters.io.formats.groups import split_groups
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.formats.numbers import OUTCOME_KINDS
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.memory import Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.scales import needs_threshold, refuse_other_scale, score_of, verdict_of
from ae_adapters.reading.task_ids import id_digest
from ae_adapters.store.bundles.csv_source import DISPOSITION, open_sheet, outcomes_layout
from ae_adapters.store.bundles.loading import looks_like_json
from ae_adapters.store.results.json_rows import JsonRows
from ae_kernel import EvidenceError, Outcome, Problem, TaskIdentity, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.evidence.join import refuse_pending_tasks
from ae_kernel.evidence.records import DISPOSITIONS
from ae_kernel.evidence.tables import LABEL_OF_DISPOSITION, WRITE_A_DISPOSITION, Columns, Memo, Origin, disposition_word
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import quoted

SOURCE_ID = "source.results-table"
_BLANK_COST = Cause("the cost is blank", f"Fill in cost_usd (0 if it was free), {ASSUME_COST}")
LAYOUT = Layout(
    fields={
        **dict.fromkeys(
            ("arm", "task_id", "acceptable", DISPOSITION, "group", "input_digest", "rubric_version"), "text"
        ),
        **dict.fromkeys(("trial", "calls"), "count"),
        "cost_usd": "amount",
        **OUTCOME_KINDS,
    },
    required=("task_id", "cost_usd", "acceptable"),
    aliases={
        "config": "arm",
        "instance_id": "task_id",
        "reward": "acceptable",
        "resolved": "acceptable",
        "cost": "cost_usd",
        "groups": "group",
    },
    extras=(DISPOSITION,),
    holds_attempts=True,
)
_MODEL_COLUMNS = ("model", "model_name", "model_id")
_IDENTITY = ("task_id", "trial", "input_digest", "rubric_version", "group")
_MOST_PROBLEMS = 1000


def fields_among(names: Iterable[str]) -> set[str]:
    """The fields of a table that these headers or keys stand for."""
    spellings = LAYOUT.spellings()
    return {spellings[name] for name in map(bare, names) if name in spellings}


def read_file(data: bytes, path: Readable, options: ReadOptions) -> list[Part]:
    """The arms of one table. Raises `EvidenceError`."""
    source = _open(data, path, options, LAYOUT)
    names = set(map(bare, source.header)) - set(map(bare, options.ignore_columns))
    model = next((column for column in _MODEL_COLUMNS if bare(column) in names), None)
    if model is None or "arm" in fields_among(names):
        return _parts(source, path, options)

    # A model column names the arms if it tells a task's rows apart. Otherwise it only describes the file's one arm.
    gather = Gather()
    by_model = _open(data, path, options, replace(LAYOUT, aliases={**LAYOUT.aliases, model: "arm"}))
    arms = gather(_parts, by_model, path, options)
    if arms and len(arms) > 1 and _repeats_a_task(arms):
        return arms
    whole = gather(_parts, source, path, options)
    if whole is None or (arms is None and _repeats_a_task(whole)):
        raise EvidenceError(gather.problems)
    return whole


def _repeats_a_task(parts: Sequence[Part]) -> bool:
    task_ids = [attempt.outcome.task_id for part in parts for attempt in part.attempts]
    return len(set(task_ids)) < len(task_ids)


def _open(data: bytes, path: Readable, options: ReadOptions, layout: Layout) -> Sheet | JsonRows:
    source = _laid_out(data, path, options, layout)
    column = source.columns.get(DISPOSITION)
    meant = layout if column is None else outcomes_layout(source.cells_at([column]), layout)
    return source if meant is layout else _laid_out(data, path, options, meant)


def _laid_out(data: bytes, path: Readable, options: ReadOptions, layout: Layout) -> Sheet | JsonRows:
    if looks_like_json(data) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        text = bytes(as_utf8(data, options.encoding_of(path, True), path.name))
        return JsonRows(text, path.name, layout, options.ignore_columns)
    return open_sheet(path, layout, options, data)


def _parts(source: Sheet | JsonRows, path: Readable, options: ReadOptions) -> list[Part]:
    rows = _Rows(source.origin, stem_of(path), options.threshold)
    try:
        for columns in source.typed_batches():
            rows.add(columns)
    except EvidenceError as error:
        rows.problems += error.problems
    if rows.problems:
        raise EvidenceError(rows.problems)
    refuse_other_scale(rows.scores, options.threshold, path.name)
    if not rows.arms:
        raise EvidenceError(
            code="empty-input", where=path.name, problem="has no rows", fix="Add one row for each attempt."
        )
    shared = Part(
        arm="",
        file=path.name,
        source_id=SOURCE_ID,
        attempts=[],
        causes=[_BLANK_COST],
        warnings=source.warnings,
        doubts=source.doubts(),
        rename=None if rows.named else "rename a file, or name each row's arm in an arm column.",
    )
    arms = _closed(rows.arms, path.name, options.under_way)
    return [replace(shared, arm=arm, attempts=attempts) for arm, attempts in arms.items()]


def _closed(arms: dict[str, list[Attempt]], file: str, is_under_way: bool) -> dict[str, list[Attempt]]:
    """In a study that is under way, an open task is one that has no result yet. Anywhere else it is refused."""
    if is_under_way:
        ended = {arm: [one for one in own if one.outcome.acceptable is not None] for arm, own in arms.items()}
        return {arm: own for arm, own in ended.items() if own}
    gather = Gather()
    for arm, own in arms.items():
        gather(refuse_pending_tasks, (attempt.outcome for attempt in own), f"arm {quoted(arm)}, {file}")
    if gather.problems:
        raise EvidenceError(gather.problems)
    return arms


class _Rows:
    """Turns batches of columns into attempts. A value that many rows share is read once."""

    def __init__(self, origin: Origin, stem: str, threshold: float | None) -> None:
        self.arms: dict[str, list[Attempt]] = defaultdict(list)
        self.problems: list[Problem] = []
        self.scores: list[bool | float] = []
        """Kept only if there is a threshold."""
        self.named = False
        self._origin, self._stem, self._threshold, self._start = origin, stem, threshold, 0
        self._undecided = False
        self._identities = Memo(_identity)
        readers: dict[str, Callable[[str], Any]] = {
            "arm": _name,
            "task_id": _name,
            DISPOSITION: _disposition,
            "acceptable": _score,
            "input_digest": _digest,
            "group": split_groups,
        }
        self._readers = {field: Memo(reader) for field, reader in readers.items()}

    def add(self, batch: Columns) -> None:
        """Keep the rows, or their problems."""
        size = len(batch["task_id"])
        columns: dict[str, Sequence[Any]] = defaultdict(lambda: [None] * size, batch)
        for field in filter(batch.__contains__, self._readers):
            if field == "acceptable" and any(columns[DISPOSITION]):  # a disposition overrules the label, or its lack
                cells = zip(batch[field], columns[DISPOSITION], strict=True)
                columns[field] = ["false" if disposition else label for label, disposition in cells]
            columns[field] = self._read(field, columns[field])
        verdicts = list(map(LABEL_OF_DISPOSITION.get, columns[DISPOSITION], self._verdicts(columns["acceptable"])))
        if self._threshold is not None:
            self.scores += columns["acceptable"]
        self.named = "arm" in batch
        if not self.problems:
            keys = zip(*(columns[field] for field in _IDENTITY), strict=True)
            identities = list(map(self._identities.__getitem__, keys))  # `over` would forget them between arms
            ids = [identity.task_id for identity in identities]
            outcomes = map(Outcome, ids, verdicts, *(columns[field] for field in Outcome.__struct_fields__[2:]))
            events = map(_spend, ids, columns["cost_usd"], columns["calls"])
            places = map(self._origin.at, range(self._start, self._start + size))
            arms = columns["arm"] if self.named else repeat(self._stem, size)
            for arm, attempt in zip(arms, map(Attempt, identities, outcomes, events, places), strict=True):
                self.arms[arm].append(attempt)
        self._start += size

    def _read(self, field: str, cells: Sequence[str]) -> list[Any]:
        if field == "task_id" and "".join(cells).isascii() and all(names := list(map(str.strip, cells))):
            return names
        try:
            return self._readers[field].over(cells)
        except CellError:
            return [self._cell(field, cell, position) for position, cell in enumerate(cells, self._start)]

    def _cell(self, field: str, cell: str, position: int) -> Any:
        try:
            return self._readers[field][cell]
        except CellError as error:
            if len(self.problems) < _MOST_PROBLEMS:
                where = f"{self._origin.at(position)}, column {field}"
                self.problems.append(Problem(code="bad-value", where=where, problem=error.problem, fix=error.fix))
            return None

    def _verdicts(self, scores: Sequence[Any]) -> list[Any]:
        verdicts = [False if score is None else verdict_of(score, self._threshold) for score in scores]
        if None in verdicts and not self._undecided:
            self._undecided, index = True, verdicts.index(None)
            self.problems.append(needs_threshold(self._origin.at(self._start + index), scores[index]))
        return verdicts


def _name(cell: str) -> str:
    if name := normal_id(cell):
        return name
    raise CellError(
        cell, "is blank", "Fill it in on every row. Label a row of sums Total, and leave its task_id blank."
    )


def _score(cell: str) -> bool | float:
    if (score := score_of(cell)) is not None:
        return score
    raise CellError(cell, "is no outcome", "Write true or false. An attempt that errored is false, and keeps its cost.")


def _disposition(cell: str) -> str | None:
    word = None if cell.strip().lower() in BLANKS else disposition_word(cell)
    if word is None or word in DISPOSITIONS:
        return word
    raise CellError(cell, "is no disposition", WRITE_A_DISPOSITION)


def _digest(cell: str) -> str | None:
    text = cell.strip().lower()
    if text in BLANKS:
        return None
    if re.fullmatch("[0-9a-f]{64}", text):
        return text
    error = CellError("", "", "Write the SHA-256 of the task's input in 64 hex digits, or leave the column out.")
    error.problem = "is not a SHA-256"  # the cell may be the input itself, so it is not quoted
    raise error


def _identity(cells: tuple[str, int | None, str | None, str | None, tuple[str, ...] | None]) -> TaskIdentity:
    task, trial, digest, rubric, groups = cells
    return TaskIdentity(
        task_id=trial_id(task, trial),
        input_digest=digest or id_digest(task),
        rubric_version=(rubric and normal_id(rubric)) or UNVERSIONED,
        trial=trial,
        groups=groups or (),
    )


def _spend(task_id: str, cost_usd: float | None, calls: int | None) -> tuple[TraceEvent]:
    if cost_usd is None:
        return (_BLANK_COST.event(task_id, task_id, calls),)
    if calls is None:
        return (TraceEvent(task_id, task_id, "model", direct_cost_usd=cost_usd, unknown_calls=True),)
    return (TraceEvent(task_id, task_id, "model", direct_cost_usd=cost_usd, calls=calls),)
