"""Gemini CLI chats, as one JSON object or as a log of changes."""

from ae_adapters.families.sessions.reader import ThreadReader
from ae_adapters.sources.gemini_cli.files import GEMINI_CLI, recognises

_reader = ThreadReader(GEMINI_CLI)
read, read_content = _reader.read, _reader.read_content

__all__ = ["read", "read_content", "recognises"]
