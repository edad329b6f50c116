"""What the place of a file says, in every layout that Claude Code has used, and where a session's subagents lie."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from ae_adapters.families.sessions.notes import generous_usd
from ae_adapters.io.files import read_bytes
from ae_adapters.io.folders import File, files_under
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.sources.claude_code.fields import Handover, decoded
from ae_adapters.sources.claude_code.notes import CALL_RECORD, CALL_RECORD_SHARE
from ae_adapters.sources.claude_code.transcript import Transcript
from ae_kernel.phrases import printable

_SUFFIX = re.compile(r"(?i)\.(jsonl|ndjson|json)(\.gz|\.zstd?)?$")
_SESSION_ID = re.compile(rb'"sessionId":\s*"([^"\\]+)"')
_FOLDER_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)
_CALL_RECORD = "subagents/model-calls/calls.jsonl.record"


def transcript_at(file: File) -> Transcript:
    """One without records yet."""
    is_subagent = _session_folder(file.path) is not None
    return Transcript(file.name, file.below, printable(_stem(file.path.name)), is_subagent=is_subagent)


def add_surroundings(transcript: Transcript, export: ExportFile, options: ReadOptions) -> None:
    """Add what the file's name, its folder and the files beside it tell."""
    file = export.file
    if transcript.is_subagent:
        _identify(transcript, export, options)
    elif transcript.calls and not transcript.is_run:
        folders = {_stem(file.path.name), *filter(_FOLDER_NAME.fullmatch, transcript.recorded_sessions[-1:])}
        if any(export.has_beside(f"{file.path.parent}/{folder}/{_CALL_RECORD}") for folder in sorted(folders)):
            session_usd = sum(generous_usd(call.tokens) for call in transcript.calls)
            transcript.note(CALL_RECORD, transcript.session, 1, CALL_RECORD_SHARE * session_usd)


def subagent_files(pieces: Sequence[tuple[File, Transcript]], options: ReadOptions) -> Iterator[File]:
    """The files that are in a session's folder, that name the session, or that one of its calls names."""
    index_of = cache(partial(_subagents_in, options))
    for file, transcript in pieces:
        if transcript.is_subagent or transcript.is_run:
            continue
        own_folder = _stem(file.path.name)
        keys = {own_folder, *transcript.recorded_sessions[-1:], *(each.target for each in transcript.delegations)}
        folders = {"", own_folder, "subagents", *filter(_FOLDER_NAME.fullmatch, transcript.recorded_sessions)}
        for folder in sorted(folders):
            index = index_of(file.path.parent, folder)
            yield from (other for key in sorted(keys - {""}) for other in index.get(key, ()))


def _subagents_in(options: ReadOptions, home: Path, folder: str) -> dict[str, list[File]]:
    index: dict[str, list[File]] = {}
    if (home / folder).is_dir():
        for file in files_under(home / folder, folder and f"{folder}/", _is_of_subagent, lambda name: bool(folder)):
            for key in (folder, _recorded_session(file, options), *_ids_in_path(file.path)):
                index.setdefault(key, []).append(file)
    return index


def _identify(subagent: Transcript, export: ExportFile, options: ReadOptions) -> None:
    path = export.file.path
    folder = _session_folder(path)
    subagent.session = next(reversed(subagent.recorded_sessions), folder or subagent.session)
    subagent.recorded_sessions = [subagent.session, *filter(None, [folder])]
    if path.name.startswith("agent-"):
        subagent.agent, subagent.workflow = _ids_in_path(path)
    meta = path.with_name(f"{_stem(path.name)}.meta.json")
    if export.has_beside(meta):
        handover = decoded(read_bytes(meta, options.max_input_bytes), Handover, Handover())
        subagent.delegated_by, subagent.agent_type = handover.tool_use_id or "", handover.agent_type or ""


def _ids_in_path(path: Path) -> tuple[str, str]:
    """The ID of a subagent file's agent, and that of its workflow's run if it has one."""
    folders = _folders_above(path)
    workflow = folders[0] if folders[1:2] == ["workflows"] else ""
    return printable(_stem(path.name).removeprefix("agent-")), printable(workflow)


def _session_folder(path: Path) -> str | None:
    """The name of the session in whose `subagents` folder this file is."""
    if path.name.startswith("agent-") and "subagents" in (folders := _folders_above(path))[:-1]:
        return printable(folders[folders.index("subagents") + 1])
    return None


def _folders_above(path: Path) -> list[str]:
    """The nearest first."""
    return os.path.abspath(path).split(os.sep)[-2:-7:-1]  # noqa: PTH100, PTH206 (the method keeps "..")


def _stem(name: str) -> str:
    return _SUFFIX.sub("", name)


def _is_of_subagent(name: str) -> bool:
    return name.startswith("agent-") and ".meta." not in name and _SUFFIX.search(name) is not None


def _recorded_session(file: File, options: ReadOptions) -> str:
    with opened(file.path, file.name, options) as lines:
        found = next(filter(None, map(_SESSION_ID.search, lines)), None)
    return found[1].decode(errors="replace") if found else ""
