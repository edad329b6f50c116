"""Tell Gemini CLI's chats from other files, and find a session's subagents."""

import re
from itertools import islice
from pathlib import Path

from ae_adapters.families.sessions.loading import Agent
from ae_adapters.families.sessions.records import Thread
from ae_adapters.io.files import opening_text
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.sources.gemini_cli.chat import parent_session, scan

_IS_SUBAGENT = re.compile(rb'"kind":\s*"subagent"')
_SESSION = re.compile(rb'"sessionId":\s*"([\w-]+)"')
_FOLDER_NAME = re.compile(r"[\w-]{1,100}", re.ASCII)


def recognises(head: bytes) -> bool:
    """Whether a file that starts with these bytes is a chat of Gemini CLI. They may end anywhere."""
    text = opening_text(head).lstrip().encode()
    if not text.startswith((b"{", b"[")) or b'"projectHash"' not in text:
        return False
    keys = set(islice(key_paths(text, 1), 20))
    return ("projectHash",) in keys and ("sessionId",) in keys and ("type",) not in keys


def _folders_near(path: Path, thread: Thread) -> list[Path]:
    own = [path.parent / thread.id, path.parent.parent / thread.id] if _FOLDER_NAME.fullmatch(thread.id) else []
    return [path.parent, *own]


def _parent_of(path: Path, head: bytes) -> str:
    session = _SESSION.search(head)
    return parent_session(path, session[1].decode()) if session and _IS_SUBAGENT.search(head) else ""


GEMINI_CLI = Agent(
    kind="gemini-cli",
    title="Gemini CLI",
    home="~/.gemini/tmp",
    recognises=recognises,
    scan=scan,
    folders_near=_folders_near,
    parent_of=_parent_of,
)
