"""Tell Codex's files from others, and find a thread's subagents."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from ae_adapters.families.sessions.layouts import head_as_line
from ae_adapters.families.sessions.loading import Agent
from ae_adapters.families.sessions.records import Thread
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.io.folders import File
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.sources.codex.rollout import Rollout
from ae_adapters.sources.codex.stream import Stream

_ROLLOUT = re.compile(
    rb'(?m)^(?:\xef\xbb\xbf)?\{(?:\s*"\w+":\s*(?:"[^"\n]*"|\d+),){0,4}\s*'
    rb'"type":\s*"(?:session_meta|turn_context|response_item|event_msg)",\s*"payload"'
)
_STREAM = re.compile(
    rb'(?m)^(?:\xef\xbb\xbf)?\{(?:[^{\n]{0,80},)?\s*"type":\s*"(?:thread\.started|turn\.(?:started|completed))"'
)
_OLDEST_HEADER = {"id", "timestamp", "instructions"}
_OBJECT_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
_PARENT = re.compile(rb'"parent_thread_id":\s*"([\w-]+)"')
_DAY_FOLDER = re.compile(r"(\d{4})/(\d\d)/(\d\d)")
_HEAD_BYTES = 1024**2


def recognises(head: bytes) -> bool:
    """Whether a file that starts with these bytes is Codex's. They may end anywhere."""
    narrow = head.removeprefix(b"\xff\xfe").removeprefix(b"\xfe\xff").replace(b"\0", b"")
    lines = head_as_line(narrow)
    return bool(_is_rollout(lines) or _STREAM.search(lines))


def _is_rollout(head: bytes) -> bool:
    return bool(_ROLLOUT.search(head)) or _starts_with_header(head)


def _starts_with_header(head: bytes) -> bool:
    """By the keys of the first record, in any order: a tool may have sorted them, or a later version added some."""
    if not _OBJECT_START.match(head) or not (b'"cli_version"' in head or b'"instructions"' in head):
        return False
    paths = set(islice(key_paths(head, 2), 100))
    return ("payload", "cli_version") in paths or {path[0] for path in paths} - {"git"} == _OLDEST_HEADER


def _scan(stream: BinaryIO, file: File, wanted: Wanted) -> list[Thread]:
    head = stream.read(4096)
    is_rollout = _is_rollout(head) or _is_rollout(head + stream.read(_HEAD_BYTES))
    stream.seek(0)
    return (Rollout if is_rollout else Stream)(file.name, wanted).scan(stream)


def _folders_near(path: Path, thread: Thread) -> Iterator[Path]:
    """The file's own folder, and under `sessions` those of the later days on which the thread was at work."""
    yield path.parent
    if not _DAY_FOLDER.fullmatch("/".join(path.parts[-4:-1])):
        return
    times = [call.time for turn in thread.turns for call in turn.calls]
    times += [delegation.time for turn in thread.turns for delegation in turn.delegations]
    days = {time.toordinal() + shift for time in times if time for shift in (-1, 0, 1)}  # folders go by local time
    for day in sorted(days):
        if 1 <= day <= date.max.toordinal():
            yield path.parents[3] / date.fromordinal(day).isoformat().replace("-", "/")


def _parent_of(path: Path, head: bytes) -> str:
    found = _PARENT.search(head.partition(b"\n")[0])
    return found[1].decode() if found else ""


CODEX = Agent(
    kind="codex",
    title="Codex",
    home="~/.codex/sessions",
    recognises=recognises,
    scan=_scan,
    folders_near=_folders_near,
    parent_of=_parent_of,
)
