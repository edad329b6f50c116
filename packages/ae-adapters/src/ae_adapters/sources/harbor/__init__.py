"""Harbor's job folders, as traces and as results, and trajectories in its format, ATIF."""

from ae_adapters.sources.harbor.arms import parts_at
from ae_adapters.sources.harbor.files import holds_results, recognises
from ae_adapters.sources.harbor.reader import read, read_content

__all__ = ["holds_results", "parts_at", "read", "read_content", "recognises"]
