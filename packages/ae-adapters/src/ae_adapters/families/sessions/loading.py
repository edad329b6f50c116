"""Scan the files of a read, in several processes if it is large, and follow them to their subagents."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct

from ae_adapters.families.sessions.layouts import as_lines, head_as_line
from ae_adapters.families.sessions.records import Thread
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.io.files import read_head, wrong_encoding
from ae_adapters.io.folders import File, files_under, given_file, in_batches
from ae_adapters.io.formats.logs import opened
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress
from ae_adapters.io.workers import shared_map, worth_sharing
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather
from ae_kernel.phrases import printable

_BATCH_BYTES = 4 * 1024**2
_SHARE_FROM_BYTES = 24 * 1024**2
_GLANCE_BYTES = 4096
_HEAD_BYTES = 1024**2
_unpack = msgspec.msgpack.Decoder(list[list[Thread]]).decode


class Agent(Struct, frozen=True, kw_only=True):
    """How one coding agent's files are found and scanned."""

    kind: str
    title: str
    home: str
    """The folder in which it keeps them."""
    recognises: Callable[[bytes], bool]
    scan: Callable[[BinaryIO, File, Wanted], list[Thread]]
    folders_near: Callable[[Path, Thread], Iterable[Path]]
    """Where the subagents of the thread in this file may lie."""
    parent_of: Callable[[Path, bytes], str]
    """The thread that started the one in a file with these first bytes, if any."""


class Loaded(Struct):
    """The threads by their file, and the names of the JSON lines that are of another kind."""

    threads: dict[File, list[Thread]] = {}
    passed_over: list[str] = []


def load(agent: Agent, paths: Sequence[Path], options: ReadOptions, wanted: Wanted, progress: Progress) -> Loaded:
    """Each file once. Raises `EvidenceError` if a named file is of another kind, or if no file is the agent's."""
    found = [file for path in sorted(paths) for file in (files_under(path) if path.is_dir() else [given_file(path)])]
    files = {os.path.realpath(file.path): file for file in reversed(found) if file.given or file.path.name[:2] != "._"}
    batches = list(in_batches(list(reversed(files.values())), _BATCH_BYTES))
    total, done = sum(file.size for file in files.values()), 0
    processes = options.processes if worth_sharing(total, _SHARE_FROM_BYTES) else 1
    loaded = Loaded()
    results = shared_map(partial(_packed, agent, options, wanted), batches, processes)
    for batch, packed in zip(batches, results, strict=True):
        for file, threads in zip(batch, _unpack(packed), strict=True):
            if threads:
                loaded.threads[file] = threads
            elif file.given and file.size:
                raise _nothing_in(agent, file.name)
            elif file.size and ".jsonl" in file.name and file.path.name not in ("history.jsonl", "session_index.jsonl"):
                loaded.passed_over.append(file.name)
            done += file.size
        progress(done, total)
    if not loaded.threads:
        raise _nothing_in(agent, ", ".join(printable(path.name or ".") for path in paths[:3]))
    _add_subagents(agent, loaded, set(files), partial(threads_in, agent, options, wanted))
    return loaded


def threads_in(agent: Agent, options: ReadOptions, wanted: Wanted, file: File) -> list[Thread]:
    """The threads of one file, or none if it is of another kind. Raises `EvidenceError`."""
    is_named = file.given or options.encoding_of(file.path, False)
    if not is_named and not any(agent.recognises(read_head(file.path, size)) for size in (_GLANCE_BYTES, _HEAD_BYTES)):
        return []
    with opened(file.path, file.name, options) as stream:
        head = stream.read(_GLANCE_BYTES)
        if b'\0"\0' in head:
            raise wrong_encoding(file.name, None)
        if is_named and not agent.recognises(head + stream.read(_HEAD_BYTES)):
            return []
        stream.seek(0)
        return agent.scan(as_lines(stream), file, wanted)


def _packed(agent: Agent, options: ReadOptions, wanted: Wanted, batch: list[File]) -> bytes:
    """MessagePack crosses between processes many times faster than a pickle of structs."""
    return msgspec.msgpack.encode([threads_in(agent, options, wanted, file) for file in batch])


def _add_subagents(agent: Agent, loaded: Loaded, seen: set[str], scan: Callable[[File], list[Thread]]) -> None:
    """A file that was named by itself brings the files of its subagents along, and they bring theirs."""
    by_parent: dict[Path, dict[str, list[File]]] = {}
    waiting = [file for file in loaded.threads if file.given]
    while waiting:
        file = waiting.pop()
        for thread in loaded.threads[file]:
            for folder in agent.folders_near(file.path.absolute(), thread):
                if folder not in by_parent:
                    by_parent[folder] = _by_parent(agent, folder)
                for child in by_parent[folder].get(thread.id, ()):
                    real_path = os.path.realpath(child.path)
                    if real_path not in seen and (threads := scan(child)):
                        seen.add(real_path)
                        loaded.threads[child] = threads
                        waiting.append(child)


def _by_parent(agent: Agent, folder: Path) -> dict[str, list[File]]:
    children: dict[str, list[File]] = {}
    if os.path.isdir(folder):  # noqa: PTH112 (the method raises for a name that is too long)
        for file in files_under(folder, takes=lambda name: ".json" in name, enters=lambda name: False):
            head = Gather()(read_head, file.path, _GLANCE_BYTES) or b""
            if parent := agent.parent_of(file.path, head_as_line(head)):
                children.setdefault(parent, []).append(file)
    return children


def _nothing_in(agent: Agent, name: str) -> EvidenceError:
    fix = f"Give a session's file or a folder under {agent.home}, or name another source with --from."
    return EvidenceError(code="nothing-to-read", where=name, problem=f"holds no {agent.title} session", fix=fix)
