"""Codex CLI rollouts, and the output of `codex exec --json`."""

import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.families.sessions.source import Agent
from ae_adapters.families.sessions.threads import Thread
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.sources.codex.rollout import Rollout
from ae_adapters.sources.codex.stream import Stream

_FIRST_KIND = re.compile(
    rb'"type":\s*"(?:(?P<of_stream>(?:thread|turn|item)\.\w+)|session_meta|response_item|event_msg)"'
)
_PARENT = re.compile(rb'"parent_thread_id":\s*"([\w-]+)"')
_DAY_FOLDER = re.compile(r"(\d{4})/(\d\d)/(\d\d)")
_ARCHIVE = "archived_sessions"


def _scan(export: ExportFile, wanted: Wanted) -> list[Thread]:
    first = _FIRST_KIND.search(export.head)
    return (Stream if first and first["of_stream"] else Rollout)(export, wanted).scan()


def _folders_near(path: Path, thread: Thread) -> Iterator[Path]:
    """The file's own folder, that of archived threads, and under `sessions` those of the days of the thread's work."""
    yield path.parent
    if path.parent.name == _ARCHIVE:
        sessions = path.parent.with_name("sessions")
    elif _DAY_FOLDER.fullmatch("/".join(path.parts[-4:-1])):
        sessions = path.parents[3]
        yield sessions.parent / _ARCHIVE
    else:
        return
    times = [call.time for turn in thread.turns for call in turn.calls]
    times += [delegation.time for turn in thread.turns for delegation in turn.delegations]
    days = {time.toordinal() + shift for time in times if time for shift in (-1, 0, 1)}  # folders go by local time
    for day in sorted(days):
        if 1 <= day <= date.max.toordinal():
            yield sessions / date.fromordinal(day).isoformat().replace("-", "/")


def _parent_of(path: Path, head: bytes) -> str:
    found = _PARENT.search(head.partition(b"\n{")[0])
    return found[1].decode() if found else ""


SOURCE = Agent(source_id="source.codex", scan=_scan, folders_near=_folders_near, parent_of=_parent_of).source()
