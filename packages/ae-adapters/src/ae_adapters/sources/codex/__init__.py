"""Codex CLI rollouts, and the output of `codex exec --json`."""

from ae_adapters.families.sessions.reader import ThreadReader
from ae_adapters.sources.codex.files import CODEX, recognises

_reader = ThreadReader(CODEX)
read, read_content = _reader.read, _reader.read_content

__all__ = ["read", "read_content", "recognises"]
