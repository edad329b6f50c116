"""Tell Harbor's files from each other, and load them."""

import os
import re
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from ae_adapters.families.attempts.decoding import decode
from ae_adapters.io.files import opening_text, read_bytes
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.options import ReadOptions

T = TypeVar("T")
Role = Literal["trajectory", "trial", "job"]

_ATIF = re.compile(rb'"schema_version"\s*:\s*"ATIF-')
_PACKED = ("", ".gz", ".zst")
_TRIAL_KEYS = {"task_name", "task", "trials_dir"}
_JOB_KEYS = {"n_total_trials", "n_attempts", "jobs_dir", "job_name", "agents"}
_STEP_KEYS = {("agent",), ("steps", "step_id"), ("steps", "source")}


class Folder(NamedTuple):
    """A trial's folder or one below it, and its name in a message."""

    path: Path
    name: str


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
    return "job" if outer & _JOB_KEYS else None


def stored(path: Path) -> Path | None:
    """The regular file at this path, which may have been compressed since."""
    candidates = (f"{path}{suffix}" for suffix in _PACKED)
    return next(map(Path, filter(os.path.isfile, candidates)), None)


def load(path: Path, name: str, kind: type[T], options: ReadOptions) -> T:
    """The file's record. Raises `EvidenceError`."""
    data = read_bytes(path, options.max_input_bytes, name)
    return decode(bytes(as_utf8(data, options.encoding_of(path, True), name)), kind, name)
