"""A folder remembers what `init` took for a task. Its labels would fit no other grouping of the calls."""

from collections.abc import Sequence

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.memory import Readable
from ae_adapters.store.bundles.import_record import RECORD_NAME
from ae_adapters.store.exports import is_trace_export
from ae_kernel import EvidenceError

DEFAULT = "default"
_DEFAULTS = (DEFAULT, "trace", "prompt")
"""Every source takes one of these without the flag."""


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
