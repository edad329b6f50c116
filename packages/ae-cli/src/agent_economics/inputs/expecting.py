"""What each command takes, so that a sound file in the wrong place is named as such."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ae_kernel import EvidenceError
from agent_economics.inputs.files import paths_among

EXPORTS = ("trace export", "bundle", "evidence folder")
EVIDENCE = ("bundle", "evidence folder", "trace export")
RESULTS = ("results", "outcomes", "evidence folder", "bundle")  # a table that lacks its cost column looks like outcomes


@contextmanager
def expecting(
    inputs: Iterable[object], takes: Sequence[str], settings: Mapping[str, object] | None = None
) -> Iterator[None]:
    """If the block refuses, and an input or a settings file is of another kind, raises `EvidenceError` for that alone."""
    try:
        yield
    except EvidenceError as error:
        from agent_economics.inputs.kinds import misplaced  # it loads every reader

        found = [misplaced(path, takes) for path in paths_among(inputs)]
        found += [misplaced(file, [part]) for part, file in (settings or {}).items() if isinstance(file, Path)]
        raise EvidenceError(list(filter(None, found)) or error.problems) from None
