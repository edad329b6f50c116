"""LiteLLM: its standard logging payloads, and the rows of its spend logs as CSV, JSON or pages of the API."""

from ae_adapters.sources.litellm.reader import read, read_content
from ae_adapters.sources.litellm.records import recognises

__all__ = ["read", "read_content", "recognises"]
