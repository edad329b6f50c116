"""Find transcripts and their subagent files, in every layout that Claude Code has used."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ae_adapters.io.folders import File, files_under
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.options import ReadOptions
from ae_adapters.sources.claude_code.transcript import Transcript
from ae_kernel.phrases import printable

_SUFFIX = re.compile(r"(?i)\.(jsonl|ndjson|json)(\.gz|\.zstd?)?$")
_SESSION_ID = re.compile(rb'"sessionId":\s*"([^"\\]+)"')
_FOLDER_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)
CALL_RECORD = "calls.jsonl.record"
_SAVED_OUTPUT = "tool-results"  # what tools printed, which may be anything


def stem(name: str) -> str:
    """A file's name without the suffixes of its format."""
    return _SUFFIX.sub("", name)


def files_in(folder: Path, prefix: str = "", deep: bool = True) -> Iterator[File]:
    """Every file but those that are known to hold no spend."""
    return files_under(folder, prefix, _may_hold_spend, lambda name: deep and name != _SAVED_OUTPUT)


def is_json(file: File) -> bool:
    """Whether a file may be a transcript, by its name."""
    return bool(_SUFFIX.search(file.name))


class Neighbours:
    """Finds the subagent files of sessions that were named one by one. Each folder and file is looked at once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._listed: dict[tuple[Path, str], dict[str, list[File]]] = {}

    def of(self, file: File, transcript: Transcript) -> list[File]:
        """The files that are in the session's folder, that name the session, or that one of its calls names."""
        own_folder = stem(file.path.name)
        keys = {own_folder, *transcript.recorded_sessions[-1:], *(each.target for each in transcript.delegations)}
        folders = {"", own_folder, "subagents", *filter(_FOLDER_NAME.fullmatch, transcript.recorded_sessions)}
        indexes = [self._index(file.path.parent, folder) for folder in sorted(folders)]
        return [other for index in indexes for key in sorted(keys - {""}) for other in index.get(key, ())]

    def _index(self, home: Path, folder: str) -> dict[str, list[File]]:
        if (home, folder) not in self._listed:
            index = self._listed[home, folder] = {}
            files = files_in(home / folder, folder and f"{folder}/", bool(folder)) if (home / folder).is_dir() else ()
            for file in files:
                if file.path.name.startswith("agent-") and is_json(file):
                    for key in (folder, _recorded_session(file, self._options), *ids_in_path(file.path)):
                        index.setdefault(key, []).append(file)
        return self._listed[home, folder]


def call_records(file: File, transcript: Transcript) -> list[str]:
    """The names of the records of model calls in this session's folder."""
    folders = {stem(file.path.name), *filter(_FOLDER_NAME.fullmatch, transcript.recorded_sessions[-1:])}
    names = (f"{folder}/subagents/model-calls/{CALL_RECORD}" for folder in sorted(folders))
    return [printable(name) for name in names if os.path.isfile(file.path.parent / name)]  # noqa: PTH113


def ids_in_path(path: Path) -> tuple[str, ...]:
    """The ID of a subagent file's agent, then that of its workflow's run if it has one."""
    agent, folders = printable(stem(path.name).removeprefix("agent-")), path.parts[-3:-1]
    return (agent, printable(folders[1])) if folders[:1] == ("workflows",) and len(folders) == 2 else (agent,)


def session_folder(path: Path) -> str | None:
    """The name of the session in whose `subagents` folder this file is."""
    if path.name.startswith("agent-") and "subagents" in (folders := path.parts[-2:-7:-1])[:-1]:
        return printable(folders[folders.index("subagents") + 1])
    return None


def _may_hold_spend(name: str) -> bool:
    return not name.startswith("._") and ".meta." not in name and stem(name) != "journal"


def _recorded_session(file: File, options: ReadOptions) -> str:
    with opened(file.path, file.name, options) as lines:
        found = next(filter(None, map(_SESSION_ID.search, lines)), None)
    return found[1].decode(errors="replace") if found else ""
