"""Codex CLI rollouts, and the output of `codex exec --json`."""

from ae_adapters.codex.files import CODEX, recognises
from ae_adapters.threads.reader import ThreadReader

_reader = ThreadReader(CODEX)
read, read_content = _reader.read, _reader.read_content

__all__ = ["read", "read_content", "recognises"]
