"""Gemini CLI chats, as one JSON object or as a log of changes."""

from ae_adapters.gemini_cli.files import GEMINI_CLI, recognises
from ae_adapters.threads.reader import ThreadReader

_reader = ThreadReader(GEMINI_CLI)
read, read_content = _reader.read, _reader.read_content

__all__ = ["read", "read_content", "recognises"]
