"""Results of several arms on the same tasks: a table, Inspect AI logs, promptfoo output or Harbor jobs."""

from ae_adapters.store.results.reading import read_results
from ae_adapters.store.results.recognition import recognises

__all__ = ["read_results", "recognises"]
