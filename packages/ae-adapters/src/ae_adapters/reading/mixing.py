"""Read exports that may be of several kinds, each with its own reader."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from ae_adapters.io.folders import File
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.content import Contents, OnDemand
from ae_adapters.reading.joining import distinct_ids, joined
from ae_adapters.reading.recognition import Share, module_of, shares_of
from ae_adapters.reading.traces import Progress, Traces, no_progress
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed

T = TypeVar("T")

_FLAGS = {"--task-unit": ("task_unit",), "--evaluation": ("evaluation", "threshold"), "--threshold": ("threshold",)}
"""The options that each flag sets, or that need it."""


class AnyKinds:
    """The reader of exports whose first recognised file is of this kind. The other files are looked at on a read."""

    def __init__(self, first_kind: str) -> None:
        self._first_kind = first_kind

    def read(
        self, paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True
    ) -> Traces:
        """The calls of all kinds, each once. Raises `EvidenceError`."""
        shares, left_over = shares_of(paths, self._first_kind)
        if len(shares) == 1:
            return module_of(*shares).read(paths, options, progress, detail)
        _refuse_given(paths, left_over)

        def read_share(kind: str, fitted: ReadOptions) -> Traces:
            return module_of(kind).read(shares[kind].paths, fitted, partial(_tell, progress, shares, kind), detail)

        parts, warnings = _each_with_its_flags(list(shares), options, read_share)
        if names := [file.name for file in left_over if file.size and not file.path.name.startswith(".")]:
            warnings.append(f"Passed over {counted(len(names), 'file')} of no known source: {listed(names)}.")
        traces = joined(parts)
        traces.warnings += warnings
        return traces

    def read_content(self, paths: Sequence[Path], options: ReadOptions) -> Contents:
        """The content of each task, under the ID that `read` gives it. Raises `EvidenceError`."""
        shares, left_over = shares_of(paths, self._first_kind)
        if len(shares) == 1:
            return module_of(*shares).read_content(paths, options)
        _refuse_given(paths, left_over)
        parts, _ = _each_with_its_flags(
            list(shares), options, lambda kind, fitted: module_of(kind).read_content(shares[kind].paths, fitted)
        )
        renamed = distinct_ids(parts)
        homes = {renamed[kind].get(task, task): (kind, task) for kind, tasks in parts.items() for task in tasks}
        return OnDemand(homes, lambda task: parts[homes[task][0]][homes[task][1]])


def _each_with_its_flags(
    kinds: list[str], options: ReadOptions, read: Callable[[str, ReadOptions], T]
) -> tuple[dict[str, T], list[str]]:
    """A flag holds for the sources that it fits, and the others are named. One that fits none is refused."""
    results: dict[str, T] = {}
    unfit: dict[str, list[str]] = {}
    naming_keys: EvidenceError | None = None
    for kind in kinds:
        fitted = options
        while kind not in results:
            try:
                results[kind] = read(kind, fitted)
            except EvidenceError as error:
                flag = _refused_flag(error, fitted)
                if flag is None:
                    raise
                if error.problems[0].code == "missing-task-key":
                    naming_keys = error
                if len(unfit.setdefault(flag, [])) == len(kinds) - 1:
                    raise (naming_keys if naming_keys and flag == "--task-unit" else error) from None
                unfit[flag].append(kind)
                fitted = replace(fitted, **dict.fromkeys(_FLAGS[flag]))
    return results, [f"{flag} does not fit {listed(others)}, and is left out there." for flag, others in unfit.items()]


def _refused_flag(error: EvidenceError, options: ReadOptions) -> str | None:
    flag = error.problems[0].where
    is_given = flag in _FLAGS and getattr(options, _FLAGS[flag][0]) is not None
    return flag if is_given else None


def _refuse_given(paths: Sequence[Path], left_over: list[File]) -> None:
    """What the user named must not be passed over."""
    names = [file.name for file in left_over if file.given and file.size]
    names += [path.name for path in paths if not path.is_file() and not path.is_dir()]
    if names:
        problem = "is no file of a known trace source, and stands among exports of several kinds"
        fix = "Leave it out, or read it by itself with --from."
        raise EvidenceError(code="wrong-kind", where=names[0], problem=problem, fix=fix)


def _tell(progress: Progress, shares: dict[str, Share], kind: str, done: int, total: int) -> None:
    sizes = [share.size for share in shares.values()]
    position = list(shares).index(kind)
    progress(sum(sizes[:position]) + sizes[position] * done // max(total, 1), sum(sizes))
