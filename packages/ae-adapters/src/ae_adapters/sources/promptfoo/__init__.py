"""The output of promptfoo."""

from ae_adapters.sources.promptfoo.reader import parts_of
from ae_adapters.sources.promptfoo.rows import read_file

__all__ = ["parts_of", "read_file"]
