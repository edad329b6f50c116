"""Gemini CLI chats, as one JSON object or as a log of changes, and the JSON output of `gemini -p`."""

import re
from pathlib import Path

from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.families.sessions.source import Agent
from ae_adapters.families.sessions.threads import Thread
from ae_adapters.reading.export_file import ExportFile
from ae_adapters.sources.gemini_cli import chat, headless

_IS_CHAT = re.compile(rb'"projectHash"|"type":\s*"(?:user|gemini)"')
_IS_SUBAGENT = re.compile(rb'"kind":\s*"subagent"')
_SESSION = re.compile(rb'"sessionId":\s*"([\w-]+)"')
_FOLDER_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)


def _scan(export: ExportFile, wanted: Wanted) -> list[Thread]:
    scan = chat.scan if _IS_CHAT.search(export.head) else headless.scan
    return scan(export, wanted)


def _folders_near(path: Path, thread: Thread) -> list[Path]:
    own = [path.parent / thread.id, path.parent.parent / thread.id] if _FOLDER_NAME.fullmatch(thread.id) else []
    return [path.parent, *own]


def _parent_of(path: Path, head: bytes) -> str:
    session = _SESSION.search(head)
    return chat.parent_session(path, session[1].decode()) if session and _IS_SUBAGENT.search(head) else ""


SOURCE = Agent(source_id="source.gemini-cli", scan=_scan, folders_near=_folders_near, parent_of=_parent_of).source()
