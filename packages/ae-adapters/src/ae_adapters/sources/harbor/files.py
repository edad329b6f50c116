"""Tell Harbor's files from others, and find the trials and the loose trajectories under some paths."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from msgspec import Struct

from ae_adapters.families.attempts.decoding import decode
from ae_adapters.io.files import opening_text, os_errors, read_bytes, read_head
from ae_adapters.io.folders import File, files_under, given_file
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.options import ReadOptions
from ae_kernel.phrases import printable

T = TypeVar("T")
Role = Literal["trajectory", "trial", "job"]

_ATIF = re.compile(rb'"schema_version"\s*:\s*"ATIF-')
_PACKED = ("", ".gz", ".zst")
_BESIDE_A_RESULT = ("config.json", "lock.json", "job.log")
_TRIAL_KEYS = {"task_name", "task", "trials_dir"}
_STEP_KEYS = {("agent",), ("steps", "step_id"), ("steps", "source")}


class Folder(Struct, frozen=True):
    """A trial's folder, and its path from the folder that the user gave."""

    path: Path
    name: str


class Found(Struct):
    """What some paths hold, each thing once."""

    trials: dict[str, Folder] = {}
    trajectories: dict[str, File] = {}
    """Those outside any trial. Both are keyed by their real path."""


def recognises(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a trajectory, or a record of a trial or a job."""
    return role_of(head) is not None


def role_of(head: bytes) -> Role | None:
    """What a file that starts with these bytes is. They may end anywhere."""
    text = opening_text(head).lstrip().encode()
    if not text.startswith(b"{"):
        return None
    is_marked = _ATIF.search(text)
    keys: set[tuple[str, ...]] = set()
    for key in key_paths(text, 2):
        keys.add(key)
        if (is_marked and key == ("schema_version",)) or keys >= _STEP_KEYS:
            return "trajectory"
    outer = {key[0] for key in keys}
    if "trial_name" in outer and outer & _TRIAL_KEYS:
        return "trial"
    return "job" if {"n_total_trials", "stats"} <= outer else None


def holds_results(path: Path) -> bool:
    """Whether this is a trial or a job, a record of one, or a folder with any below it. Raises `EvidenceError`."""
    if path.is_dir():
        return any(isinstance(entry, Folder) for entry in _under(path, with_trajectories=False))
    record = stored(path.with_name("result.json")) if path.name in _BESIDE_A_RESULT else None
    return any(file.is_file() and role_of(read_head(file)) in ("trial", "job") for file in (path, record) if file)


def find(paths: Sequence[Path]) -> Found:
    """A record of a trial or a job stands for its folder. Raises `EvidenceError` for a folder that cannot be read."""
    found = Found()
    for path in sorted(paths):
        folder = path if path.is_dir() else path.absolute().parent if holds_results(path) else None
        for entry in _under(folder, with_trajectories=True) if folder else [given_file(path)]:
            if isinstance(entry, Folder):
                found.trials.setdefault(os.path.realpath(entry.path), entry)
            else:
                found.trajectories.setdefault(os.path.realpath(entry.path), entry)
    return found


def stored(path: Path) -> Path | None:
    """The regular file at this path, which may have been compressed since."""
    candidates = (f"{path}{suffix}" for suffix in _PACKED)
    return next(map(Path, filter(os.path.isfile, candidates)), None)


def load(path: Path, name: str, kind: type[T], options: ReadOptions) -> T:
    """The file's record. Raises `EvidenceError`."""
    data = read_bytes(path, options.max_input_bytes, name)
    return decode(bytes(as_utf8(data, options.encoding_of(path, True), name)), kind, name)


def _under(root: Path, with_trajectories: bool) -> Iterator[Folder | File]:
    """A trial is not entered: the agent's own logs and the task's artifacts may be anything."""
    waiting = [(root, printable(root.resolve().name) if _is_trial(root) else "")]
    seen: set[str] = set()
    while waiting:
        folder, name = waiting.pop()
        if (real_path := os.path.realpath(folder)) in seen:
            continue
        seen.add(real_path)
        if _is_trial(folder):
            yield Folder(folder, name)
            continue
        prefix = f"{name}/" if name else ""
        if with_trajectories:
            files = files_under(folder, prefix, takes=_is_json, enters=lambda name: False)
            yield from (file for file in files if role_of(read_head(file.path)) == "trajectory")
        with os_errors():
            subfolders = [entry.name for entry in os.scandir(folder) if entry.is_dir()]
        waiting += [(folder / each, prefix + printable(each)) for each in sorted(subfolders, reverse=True)]


def _is_json(name: str) -> bool:
    return ".json" in name.lower() and not name.startswith("._")


def _is_trial(folder: Path) -> bool:
    """A trial that has not finished has only its configuration."""
    records = filter(None, (stored(folder / name) for name in ("result.json", "config.json")))
    return any(role_of(read_head(record)) == "trial" for record in records)
