"""The commands that follow `init`, with the flags that they need to read the same files."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.io.options import DEFAULT_MAX_INPUT_BYTES
from ae_adapters.store.bundles.loading import FILE_NAMES
from agent_economics.inputs.reading import Reading
from agent_economics.options import flag_of, names

_FOR_THE_FOLDER = ("encoding", "ignore_column", "max_input_bytes")
_FOR_INIT_ALONE = ("processes", "evaluation", "threshold", "retain_arguments", "from_")


def evaluate_command(folder: Path, options: ReadOptions) -> str:
    """The command that decides."""
    return shlex.join(["agent-economics", "evaluate", str(folder), *_folder_flags(folder, options)])


def review_command(folder: Path, sources: Sequence[Path], reading: Reading, options: ReadOptions) -> str:
    """The command that labels, with each task's content from the sources."""
    words = ["agent-economics", "review", str(folder)]
    for source in sources:
        words += ["--source", str(source)]
    if sources:
        words += _source_flags(reading)
    return shlex.join([*words, *_folder_flags(folder, options)])


def _folder_flags(folder: Path, options: ReadOptions) -> Iterator[str]:
    sheet = folder / FILE_NAMES["outcomes"]
    encoding = options.encoding_of(sheet, True)
    if encoding not in (None, "utf-8-sig"):
        yield from ("--encoding", f"{sheet.name}={encoding}")
    for column in options.ignore_columns:
        yield from ("--ignore-column", column)
    if options.max_input_bytes > DEFAULT_MAX_INPUT_BYTES:
        yield from ("--max-input-bytes", str(options.max_input_bytes))


def _source_flags(reading: Mapping[str, object]) -> Iterator[str]:
    """Those that say what a task is."""
    for keyword, value in reading.items():
        if keyword in (*_FOR_THE_FOLDER, *_FOR_INIT_ALONE) or not value:
            continue
        if value is True:
            yield flag_of(keyword)
            continue
        for item in names(value if isinstance(value, list | tuple) else str(value)):
            yield from (flag_of(keyword), item)
