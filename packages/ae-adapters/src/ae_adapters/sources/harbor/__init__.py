"""Harbor's job folders, as traces and as results, and trajectories in its format, ATIF."""

from ae_adapters.sources.harbor.arms import holds_results, parts_at
from ae_adapters.sources.harbor.reader import SOURCE

__all__ = ["SOURCE", "holds_results", "parts_at"]
