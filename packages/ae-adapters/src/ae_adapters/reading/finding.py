"""The one walk through the paths of an export."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import translate
from functools import cache
from itertools import groupby
from pathlib import Path

from ae_adapters.catalog import HOMES, NO_EXPORT_FOLDERS, NO_EXPORTS, SOURCES
from ae_adapters.io.files import is_archive, opening_text, read_head
from ae_adapters.io.folders import File, files_under, given_file
from ae_adapters.io.formats.json_keys import key_paths
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather

_OWNING = {end: key for source in SOURCES for end, key in source.owns_folder_of.items()}
_OWNING_NAMES = tuple(Path(end).name for end in _OWNING)
_IMPERSONAL = re.compile(r"(?:\w+=)?\d[\dT_.:=-]*|[0-9a-f-]{32,36}|subagents")
"""Folders that are named for a date, a number or an ID."""


def find(paths: Sequence[Path]) -> list[File]:
    """Each file once, under a name that tells of no private folder. Raises `EvidenceError`."""
    found: dict[str, File] = {}
    for path in sorted(paths):
        for file in files_at(path):
            if file.real_path not in found or file.given:
                found[file.real_path] = file
    return with_shown_names(list(found.values()))


def files_at(path: Path) -> Iterator[File]:
    """The files that may be exports, in a fixed order. Raises `EvidenceError`."""
    if os.path.isdir(path):  # noqa: PTH112 (the method raises for a folder that may not be read)
        yield from _unowned(files_under(path, "", _may_be_export, _may_hold_exports, _kept_at_home))
    elif is_archive(path):
        fix = "Unpack it, and give the folder."
        raise EvidenceError(code="wrong-kind", where=path.name, problem="is an archive", fix=fix)
    else:
        yield given_file(path)


def with_shown_names(files: Sequence[File]) -> list[File]:
    """A folder may be named for a person or a project, so a report names the file alone, and numbers any namesakes."""
    seen: Counter[str] = Counter()
    shown = []
    for file in files:
        *folders, name = file.name.split("/")
        while folders and _IMPERSONAL.fullmatch(folders[-1]):
            name = f"{folders.pop()}/{name}"
        seen[name] += 1
        shown.append(file._replace(name=name if seen[name] == 1 else f"{name} ({seen[name]})", below=file.name))
    return shown


def _unowned(files: Iterator[File]) -> Iterator[File]:
    """One file stands for a folder that a source owns. An agent's own logs in there would repeat its calls."""
    owned: str | None = None
    for folder, group in groupby(files, key=lambda file: file.name[: file.name.rfind("/") + 1]):
        if owned is not None and folder.startswith(owned):
            continue
        own_files = list(group)
        owner = next(filter(_owns_folder, own_files), None)
        owned = folder if owner else None
        yield from [owner] if owner else own_files


def _owns_folder(file: File) -> bool:
    if not file.path.name.startswith(_OWNING_NAMES):
        return False
    path = file.path.absolute().with_name(file.path.name.removesuffix(".gz").removesuffix(".zst"))
    key = next((key for end, key in _OWNING.items() if path.match(end)), "")
    head = Gather()(read_head, file.path) if key else None
    return head is not None and (key,) in key_paths(opening_text(head).encode(), 1)


def is_passed_over(path: Path) -> bool:
    """Whether the walk would leave this file out, although a shell's pattern may list it."""
    return not _may_be_export(path.name) or bool(_kept_at_home(os.path.realpath(path.parent), [path.name]))


def _may_be_export(name: str) -> bool:
    return _any_of(NO_EXPORTS).match(name) is None


def _may_hold_exports(folder_name: str) -> bool:
    return _any_of(NO_EXPORT_FOLDERS).match(folder_name) is None


def _kept_at_home(folder: str, names: list[str]) -> set[str]:
    """A program's history, settings and caches, if this is its folder."""
    present, path, own = set(names), f"/{folder.replace(os.sep, '/')}", set[str]()
    for home in HOMES:
        if _ending_in(home.paths).search(path) or any(map(present.issuperset, _words_of(home.marks))):
            own.update(filter(_any_of(tuple(home.own.split())).match, names))
    return own


@cache
def _ending_in(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """A star stands for any part of one folder's name."""
    return re.compile("|".join(f"/{pattern}$".replace(".", r"\.").replace("*", "[^/]*") for pattern in patterns))


@cache
def _words_of(marks: tuple[str, ...]) -> list[list[str]]:
    return [mark.split() for mark in marks]


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))
