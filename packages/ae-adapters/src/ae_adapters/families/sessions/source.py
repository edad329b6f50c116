"""The source of a coding agent, given how one of its files is scanned and where its subagents' files lie."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from ae_adapters.families.sessions.placing import Placed, Placement, links_of
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.families.sessions.steps import Steps, filled, of_known_tasks
from ae_adapters.families.sessions.threads import Remark, Thread
from ae_adapters.io.files import read_head
from ae_adapters.io.folders import File, files_under
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.content import TaskContent, changed_since_opened
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.reading.export_file import ExportFile, open_export
from ae_adapters.reading.tasks import Assembled, Request, Source
from ae_kernel.errors import Gather

_FILES_KEPT = 4
_GLANCE_BYTES = 4096
_NO_PROMPT = "The file does not record this task's prompt."

Pieces = Sequence[tuple[File, list[Thread]]]


class Agent(Struct, frozen=True, kw_only=True):
    """What differs between coding agents."""

    source_id: str
    scan: Callable[[ExportFile, Wanted], list[Thread]]
    folders_near: Callable[[Path, Thread], Iterable[Path]]
    """Where the subagents of the thread in this file may lie."""
    parent_of: Callable[[Path, bytes], str]
    """The thread that started the one in a file with these first bytes, if any."""

    def source(self) -> Source[list[Thread]]:
        """Its place on the reading path."""
        return Source(
            piece=list[Thread],
            scan=lambda export, request: [self.scan(export, Wanted.of(request))],
            fragments=lambda threads, _: [([thread], links_of(thread)) for thread in threads],
            assemble=self._assemble,
            companions=self._subagents,
        )

    def _assemble(self, pieces: Pieces, request: Request, collector: Collector) -> Assembled:
        in_order = sorted(pieces, key=lambda pair: pair[0].below)
        placement = Placement([thread for _, threads in in_order for thread in threads], request.options.task_unit)
        steps = Steps(placement)
        tasks = filled(placement.names.tasks, steps.by_key.values())
        if request.options.attributes:
            collector.offer("prompt")
            paths = {id(thread): file.below for file, threads in pieces for thread in threads}
            for task, thread, turn in placement.starts:
                collector.add_place(task, paths[id(thread)], thread.remote, thread.folder)
                collector.add_keyed(task, {"plan_type": thread.plan} if thread.plan else {})
                collector.add(task, project=turn.project, branch=thread.branch, session=thread.id)
                collector.add_prompt_digest(task, turn.prompt_digest)
        return Assembled(
            source_id=self.source_id,
            tasks=tasks,
            notes=list(of_known_tasks([*placement.notes, *steps.notes], tasks)),
            content=_Lookup(self, request.options, pieces, placement).content_of if request.content else None,
        )

    def _subagents(self, pieces: Pieces, options: ReadOptions) -> Iterator[File]:
        by_parent = cache(self._by_parent)
        for file, threads in pieces:
            for thread in threads:
                for folder in self.folders_near(file.path.absolute(), thread):
                    yield from by_parent(folder).get(thread.id, ())

    def _by_parent(self, folder: Path) -> dict[str, list[File]]:
        children: dict[str, list[File]] = {}
        if os.path.isdir(folder):  # noqa: PTH112 (the method raises for a name that is too long)
            for file in files_under(folder, takes=lambda name: ".json" in name, enters=lambda name: False):
                if parent := self.parent_of(file.path, Gather()(read_head, file.path, _GLANCE_BYTES) or b""):
                    children.setdefault(parent, []).append(file)
        return children


class _Lookup:
    """Scans a task's files again, this time for their texts."""

    def __init__(self, agent: Agent, options: ReadOptions, pieces: Pieces, placement: Placement) -> None:
        self._remarks_in = lru_cache(_FILES_KEPT)(partial(_remarks_in, agent, options))
        self._files = {id(thread): file for file, threads in pieces for thread in threads}
        self._turns: dict[str, dict[str, Placed]] = defaultdict(dict)
        for task, _, turn in placement.turns:
            self._turns[task][turn.key] = placement.fullest[turn.key]
        borders = [
            (before, after)
            for before, after in pairwise(placement.turns)
            if before.thread is after.thread and before.task != after.task
        ]
        self._following = {before.task: after for before, after in borders}
        self._preceding = {after.task: before for before, after in borders}

    def content_of(self, task: str) -> TaskContent:
        builder = ContentBuilder()
        turns = list(self._turns[task].values())
        later = self._remarks(self._following[task]) if task in self._following else []
        for placed in turns:
            is_delegated = bool(placed.thread.agent) and placed.thread.id != turns[0].thread.id
            for remark in self._remarks(placed):
                _tell(builder, remark, is_delegated)
        next_prompt = next((remark.text for remark in later if remark.kind == "prompt"), "")
        before = ContentBuilder()
        for remark in self._remarks(self._preceding[task]) if task in self._preceding else ():
            _tell(before, remark, subagent=False)
        return builder.build(before=before, next_prompt=next_prompt, note="" if builder.request else _NO_PROMPT)

    def _remarks(self, placed: Placed) -> list[Remark]:
        remarks = self._remarks_in(self._files[id(placed.thread)]).get(placed.turn.key)
        if remarks is None:
            raise changed_since_opened(placed.thread.file)
        return remarks


def _remarks_in(agent: Agent, options: ReadOptions, file: File) -> dict[str, list[Remark]]:
    with open_export(file, options, bool) as export:
        threads = agent.scan(export, Wanted(content=True))
    return {turn.key: turn.remarks for thread in reversed(threads) for turn in reversed(thread.turns)}


def _tell(builder: ContentBuilder, remark: Remark, subagent: bool) -> None:
    match remark.kind:
        case "prompt" if not subagent:
            builder.prompt(remark.text)
        case "message":
            builder.message(remark.text, subagent=subagent)
        case "tool":
            builder.tool(remark.call_id, remark.name, remark.text, subagent=subagent)
        case "result":
            builder.result(remark.call_id, remark.text, failed=remark.failed)
        case "error":
            builder.error(remark.text, subagent=subagent)
        case "interruption" if not subagent:
            builder.interruption()
