"""Go through a trajectory in order, into its subagents and on to its continuations. Each step is met once."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import MAIN, SUBAGENT
from ae_adapters.sources.harbor.records import Step, Trajectory, load, stored
from ae_kernel import EvidenceError
from ae_kernel.phrases import printable

_DEEPEST = 50


class Document(Struct, eq=False):
    """A trajectory in its place."""

    trajectory: Trajectory
    path: Path
    name: str
    agent: str


class Visit(NamedTuple):
    """A step in its document."""

    document: Document
    number: int
    step: Step
    is_new: bool
    """Whether no other document has shown this step."""

    @property
    def agent(self) -> str:
        """`main`, or the name of a subagent."""
        is_inline = self.step.extra is not None and self.step.extra.is_sidechain is True
        return SUBAGENT if is_inline and self.document.agent == MAIN else self.document.agent


class Lost(NamedTuple):
    """A trajectory that is named and absent, or that cannot be read."""

    where: str
    agent: str
    error: EvidenceError | None = None


class Root(NamedTuple):
    """A trajectory to start from."""

    path: str
    name: str
    agent: str = MAIN


Mark = tuple[object, ...]


class Walk:
    """The trajectories of one task. `elsewhere` has the marks of the steps that other tasks have counted."""

    def __init__(self, options: ReadOptions, elsewhere: frozenset[Mark] | set[Mark] = frozenset()) -> None:
        self._options, self._elsewhere = options, elsewhere
        self._shown_by: dict[Mark, str] = {}
        self.marks: set[Mark] = set()
        self.opened: set[str] = set()
        """The real paths of the files."""

    def from_roots(self, roots: Iterable[Root]) -> Iterator[Visit | Lost]:
        """The steps of these files in turn."""
        for root in roots:
            yield from self._through(Path(root.path), root.name, root.agent, 0)

    def _through(self, path: Path, name: str, agent: str, depth: int) -> Iterator[Visit | Lost]:
        """The steps of a file and of all that it leads to, apart from those that are marked as copies."""
        while (real_path := os.path.realpath(path)) not in self.opened:
            self.opened.add(real_path)
            try:
                trajectory = load(path, name, Trajectory, self._options)
            except EvidenceError as error:
                yield Lost(name, agent, error)
                return
            document = Document(trajectory, path, name, _agent_of(trajectory, agent))
            yield from self._steps(document, depth)
            if not trajectory.continued_trajectory_ref:
                return
            following = _referred(document, trajectory.continued_trajectory_ref)
            if following is None:
                yield Lost(name, document.agent)
                return
            path, name = following

    def _steps(self, document: Document, depth: int) -> Iterator[Visit | Lost]:
        embedded = dict(enumerate(document.trajectory.subagent_trajectories or ()))
        positions = {each.trajectory_id: position for position, each in embedded.items() if each.trajectory_id}
        for number, step in enumerate(document.trajectory.steps, 1):
            if step.is_copied_context:
                continue
            yield Visit(document, number, step, self._is_new(document, number, step))
            for reference in step.references:
                if reference.trajectory_id in positions:
                    position = positions[reference.trajectory_id]
                    yield from self._embedded(document, embedded.pop(position, None), position, depth)
                elif depth < _DEEPEST and (file := _referred(document, reference.trajectory_path or "")):
                    yield from self._through(*file, SUBAGENT, depth + 1)
                else:
                    yield Lost(f"{document.name}, step {number}", SUBAGENT)
        for position, trajectory in embedded.items():
            yield from self._embedded(document, trajectory, position, depth)

    def _embedded(
        self, parent: Document, trajectory: Trajectory | None, position: int, depth: int
    ) -> Iterator[Visit | Lost]:
        name = f"{parent.name}, subagent {position + 1}"
        if depth >= _DEEPEST:
            yield Lost(name, SUBAGENT)
        elif trajectory is not None:
            yield from self._steps(Document(trajectory, parent.path, name, _agent_of(trajectory, SUBAGENT)), depth + 1)

    def _is_new(self, document: Document, number: int, step: Step) -> bool:
        """A resumed agent may write its earlier steps again, without marking them as copies."""
        usage = step.metrics and (step.metrics.prompt_tokens, step.metrics.completion_tokens)
        calls = tuple((call.tool_call_id, crc32(memoryview(call.arguments))) for call in step.tool_calls or ())
        mark = (step.timestamp, step.source, crc32(memoryview(step.message)), usage, calls)
        is_repeated = bool(step.timestamp) and self._shown_by.setdefault(mark, document.name) != document.name
        session = document.trajectory.session_id
        if session or step.timestamp:
            mark_in_session = (session, document.agent, number, *mark)
            self.marks.add(mark_in_session)
            is_repeated = is_repeated or mark_in_session in self._elsewhere
        return not is_repeated


def _agent_of(trajectory: Trajectory, role: str) -> str:
    return role if role == MAIN else trajectory.agent.name or SUBAGENT


def _referred(document: Document, reference: str) -> tuple[Path, str] | None:
    """The file and its name. A path inside the container, or a URL, is looked for beside the document."""
    given = PurePosixPath(reference.replace("\\", "/"))
    for relative in [given.name] if given.is_absolute() else [str(given), given.name]:
        if relative and (path := stored(document.path.parent / relative)):
            return path, printable(str(PurePosixPath(document.name).parent / path.name))
    return None
