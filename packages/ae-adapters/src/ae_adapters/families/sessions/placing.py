"""Put each turn in a task. A subagent's turns go to the task that started it."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from ae_adapters.families.sessions.records import Delegation, Thread, Turn
from ae_adapters.reading.attributes import SUBAGENT
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable

_NO_TIME = datetime.max.replace(tzinfo=UTC)


class Placed(NamedTuple):
    """A turn in its task."""

    task: str
    thread: Thread
    turn: Turn


class Placement:
    """A task is named for the turn or the session that begins it, so more files change no name."""

    def __init__(self, threads: list[Thread], unit: str | None) -> None:
        self._unit = unit
        self._names: dict[str, str] = {}
        self.starts: dict[str, Placed] = {}
        self.turns: list[Placed] = []
        self.answered: set[str] = set()
        """The keys of the delegations whose subagent's file is at hand."""
        self.orphans: list[Thread] = []

        in_full = {thread.id for thread in threads if not thread.is_summary}
        self.threads = [thread for thread in threads if not (thread.is_summary and thread.id in in_full)]
        self.threads.sort(key=lambda thread: (thread.start or _NO_TIME, thread.file))
        self._turns_of: dict[str, list[Placed]] = defaultdict(list)
        self._task_of_child: dict[str, str] = {}
        for thread in self.threads:
            if not thread.agent:
                self._place_session(thread)
        self._place_subagents([thread for thread in self.threads if thread.agent and thread.turns])

    def _place_session(self, thread: Thread) -> None:
        task = ""
        for turn in thread.turns:
            if self._unit == "session":
                task = self._named(thread.id, thread.start or turn.time, thread, turn)
            elif not (task and turn.follows_up and self._unit == "request"):
                task = self._named(turn.key, turn.time, thread, turn)
            self._add(task, thread, turn)

    def _place_subagents(self, waiting: list[Thread]) -> None:
        """A parent is placed before its children, also where the clocks say otherwise."""
        while waiting:
            unplaced = {thread.id for thread in waiting}
            ready = [thread for thread in waiting if thread.parent not in unplaced] or waiting
            for thread in ready:
                task = self._task_of_child.get(thread.id) or self._task_in_parent(thread)
                if not task:
                    self.orphans.append(thread)
                    task = self._named(thread.id, thread.start, thread, thread.turns[0])
                self._task_of_child[thread.id] = task
                for turn in thread.turns:
                    self._add(task, thread, turn)
            placed = set(map(id, ready))
            waiting = [thread for thread in waiting if id(thread) not in placed]

    def _task_in_parent(self, child: Thread) -> str:
        """Where no call names the child, it belongs to the latest that may have started it, or else the latest turn."""
        start = child.start or _NO_TIME
        turns = self._turns_of.get(child.parent, [])
        for task, _, turn in reversed(turns):
            for delegation in turn.delegations:
                if self._may_have_started(delegation, child, start):
                    self.answered.add(delegation.key)
                    child.agent = delegation.agent
                    return task
        earlier = [task for task, _, turn in turns if turn.time is None or turn.time <= start]
        return earlier[-1] if earlier else turns[0].task if turns else ""

    def _may_have_started(self, delegation: Delegation, child: Thread, start: datetime) -> bool:
        is_open = not delegation.target and delegation.key not in self.answered
        return is_open and child.agent in (SUBAGENT, delegation.agent) and (delegation.time or start) <= start

    def _add(self, task: str, thread: Thread, turn: Turn) -> None:
        placed = Placed(task, thread, turn)
        self.turns.append(placed)
        self._turns_of[thread.id].append(placed)
        for delegation in turn.delegations:
            if delegation.target:
                self._task_of_child.setdefault(delegation.target, task)

    def _named(self, key: str, time: datetime | None, thread: Thread, turn: Turn) -> str:
        """A time-ordered UUID differs from its neighbours only at its end."""
        if key not in self._names:
            day = time.date() if time else "run"
            name = normal_id(printable(f"{day}-{key[-8:]}"))
            if name in self.starts:
                name = normal_id(printable(f"{day}-{key}"))
            while name in self.starts:
                name += "+"
            self._names[key] = name
            self.starts[name] = Placed(name, thread, turn)
        return self._names[key]
