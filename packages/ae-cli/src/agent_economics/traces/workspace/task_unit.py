"""A folder remembers what `init` took for a task. Its labels would fit no other grouping of the calls."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.families.sessions.changes import CHANGE
from ae_adapters.io.memory import Readable
from ae_adapters.reading.tool_kinds import is_editor
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.import_record import RECORD_NAME
from ae_adapters.store.exports import is_trace_export
from ae_kernel import EvidenceError

DEFAULT = "default"
_DEFAULTS = (DEFAULT, "trace", "prompt")
"""Every source takes one of these without the flag."""
_FEWEST_SLIGHT, _SLIGHT_SHARE = 5, 1 / 3


def with_remembered_unit(options: ReadOptions, remembered: str | None, exports: Sequence[Readable]) -> ReadOptions:
    """The options with the folder's task unit, if the exports need one. Raises `EvidenceError` if they name another."""
    given = options.task_unit
    if remembered is None or given == remembered or (remembered in _DEFAULTS and given in (None, *_DEFAULTS)):
        return options
    if given is None:
        return replace(options, task_unit=remembered) if is_trace_export(exports, options) else options
    made = "without --task-unit" if remembered == DEFAULT else f"with --task-unit {remembered}"
    raise EvidenceError(
        code="not-overwritten",
        where=RECORD_NAME,
        problem=f"the folder was made {made}, and --task-unit {given} would group its calls in another way",
        fix="Leave out --task-unit, or choose another --out.",
    )


def slight_prompts(export: Traces) -> int:
    """How many tasks used no editing tool. One that is alone in its file, or is a run without a time, could join no other."""
    editors = set(filter(is_editor, {event.name for event in export.events}))
    editing = {event.task_id for event in export.events if event.name in editors}
    file_of = {task: start.rpartition(", ")[0] for task, start in export.starts.items() if not task.startswith("run-")}
    prompts_in = Counter(file_of.values())
    return sum(task not in editing and prompts_in[file] > 1 for task, file in file_of.items())


def suggestion(export: Traces, slight: int, prompts: int, options: ReadOptions) -> Iterator[str]:
    """Advice to count changes, if many of a coding agent's prompts are assents, chores or chat."""
    able = {source for entry in TRACE_SOURCES.values() if CHANGE in entry.units for source in entry.described}
    if options.task_unit is not None or not able.issuperset(export.sources or [f"{export.source_id}@1"]):
        return
    if slight >= max(_FEWEST_SLIGHT, _SLIGHT_SHARE * prompts):
        yield ""
        yield (
            f"{slight:,} of {prompts:,} prompts used no editing tool, as with assents, chores and chat, yet "
            "each earns the value of a whole task. To join the prompts up to each commit, run init with "
            f"--task-unit {CHANGE} and a new --out."
        )
