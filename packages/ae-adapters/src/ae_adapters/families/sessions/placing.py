"""Put each turn in a task. A subagent's turns go to the task that started it."""

from collections import Counter, defaultdict
from datetime import UTC, datetime
from operator import attrgetter
from typing import NamedTuple

from ae_adapters.families.sessions.changes import CHANGE, joining_prompts
from ae_adapters.families.sessions.notes import ABSENT_SESSION, LONE_SUBAGENT, REPEATED_RUN, UNMATCHED_RUN
from ae_adapters.families.sessions.threads import Delegation, Thread, Turn, normal_name
from ae_adapters.reading.attributes import SUBAGENT
from ae_adapters.reading.notes import Note
from ae_adapters.reading.tasks import Task

_NO_TIME = datetime.max.replace(tzinfo=UTC)
_key = attrgetter("key")


class Placed(NamedTuple):
    """A turn in its task."""

    task: str
    thread: Thread
    turn: Turn


class TaskNames:
    """A task is named for the record that begins it, which a fork copies unchanged. So more files change no name."""

    def __init__(self) -> None:
        self.by_key: dict[str, str] = {}
        self.tasks: dict[str, Task] = {}

    def begin(self, key: str, short_key: str, time: datetime | None, where: str, session: str = "") -> str:
        """Name a new task. Its key is a link of its fragment."""
        name = task_name(short_key, time)
        if name in self.tasks:
            name = task_name(key, time)
        while name in self.tasks:
            name += "+"
        self.by_key[key] = name
        self.tasks[name] = Task(name, where, [], session, anchor=key)
        return name


def task_name(key: str, time: datetime | None) -> str:
    """The prefix also keeps a spreadsheet from reading `12e45678` as a number."""
    return normal_name(f"{time.date() if time else 'run'}-{key}")


def links_of(thread: Thread) -> set[str] | None:
    """All by which it can be joined with another thread, or take a name from one. Nameless totals may be any thread's."""
    if thread.is_nameless:
        return None
    links = {thread.id, thread.id[-8:], thread.parent}
    for turn in thread.turns:
        links.update((turn.key, task_name(turn.key[-8:], turn.time)), map(_key, turn.calls), map(_key, turn.tools))
        links.update(text for each in turn.delegations for text in (each.key, each.target))
    return links - {""}


class Placement:
    """The task of every turn."""

    def __init__(self, threads: list[Thread], unit: str | None) -> None:
        self._unit = unit
        if unit == CHANGE:
            _mark_changes(Placement(threads, None))
        self.names = TaskNames()
        self.starts: list[Placed] = []
        self.turns: list[Placed] = []
        self.fullest: dict[str, Placed] = {}
        """Of the copies of each turn, the first with the most calls."""
        self.answered: set[str] = set()
        """The keys of the delegations whose subagent's file is at hand."""
        self.notes: list[Note] = []

        self.threads = sorted(self._without_repeats(threads), key=lambda thread: thread.start or _NO_TIME)
        self.notes += [note for thread in self.threads for note in thread.notes]
        self._turns_of: dict[str, list[Placed]] = defaultdict(list)
        self._task_of_child: dict[str, str] = {}
        for thread in self.threads:
            if not thread.agent:
                self._place_session(thread)
        self._place_subagents([thread for thread in self.threads if thread.agent and thread.turns])

    def _without_repeats(self, threads: list[Thread]) -> list[Thread]:
        """Totals give way to the full record of their thread. Without an ID, equal tokens of a model show it."""
        in_full = {thread.id: thread for thread in threads if not thread.is_summary}
        has_nameless = any(thread.is_nameless for thread in threads)
        sums = {pair for thread in in_full.values() for pair in _sums(thread)} if has_nameless else set()
        kept = []
        for thread in threads:
            if thread.is_summary and (thread.id in in_full or (thread.is_nameless and sums & _sums(thread))):
                self.notes.append(REPEATED_RUN.at(thread.file))
                continue
            if thread.is_nameless and in_full:
                self.notes.append(UNMATCHED_RUN.at(thread.file))
            kept.append(thread)
        return kept

    def _place_session(self, thread: Thread) -> None:
        task = ""
        for turn in thread.turns:
            if self._unit == "session":
                task = self._named(thread.id, thread.start or turn.time, thread, turn)
            elif not (task and turn.follows_up and self._unit in ("request", CHANGE)):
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
                    task = self._named(thread.id, thread.start, thread, thread.turns[0])
                    kind = ABSENT_SESSION if thread.parent else LONE_SUBAGENT
                    self.notes.append(kind.at(thread.file, task_id=task))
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
        if len(turn.calls) > len(self.fullest.setdefault(turn.key, placed).turn.calls):
            self.fullest[turn.key] = placed
        for delegation in turn.delegations:
            if delegation.target:
                self._task_of_child.setdefault(delegation.target, task)

    def _named(self, key: str, time: datetime | None, thread: Thread, turn: Turn) -> str:
        """A time-ordered UUID differs from its neighbours only at its end."""
        if key not in self.names.by_key:
            session = thread.id if self._unit == "session" else ""
            name = self.names.begin(key, key[-8:], time, thread.at(turn.line), session)
            self.starts.append(Placed(name, thread, turn))
        return self.names.by_key[key]


def _mark_changes(by_prompt: Placement) -> None:
    """What a subagent edits or commits counts for the prompt that started it."""
    sessions: dict[int, list[str]] = defaultdict(list)
    for task, thread, _ in by_prompt.turns:
        if not thread.agent:
            sessions[id(thread)].append(task)
    effects = ((task, tool.effect) for task, _, turn in by_prompt.turns for tool in turn.tools if tool.effect)
    joining = joining_prompts(sessions.values(), effects)
    for task, _, turn in by_prompt.turns:
        turn.follows_up = task in joining


def _sums(thread: Thread) -> set[tuple[str, int]]:
    """All tokens of each model."""
    sums: Counter[str] = Counter()
    for turn in thread.turns:
        for call in turn.calls:
            sums[call.model] += sum(call.tokens or ())
    return set((+sums).items())
