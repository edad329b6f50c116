"""Claude Code transcripts, their subagent files and the JSON output of `claude -p`."""

from ae_adapters.sources.claude_code.reader import read, read_content
from ae_adapters.sources.claude_code.recognition import recognises

__all__ = ["read", "read_content", "recognises"]
