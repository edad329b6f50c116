"""Count each call once over all files, and charge it to a task."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from operator import itemgetter

from ae_adapters.families.sessions.placing import TaskNames
from ae_adapters.families.sessions.threads import Tool
from ae_adapters.sources.claude_code.transcript import NO_TIME, Call, Delegation, Prompt, Transcript, by_age, session_of


class Ledger:
    """The first file to hold a call owns it. Sessions go first, oldest first, so a copy never owns its original."""

    def __init__(self, transcripts: list[Transcript], by_session: bool, with_edges: bool) -> None:
        self.names = TaskNames()
        self.origins: dict[str, tuple[Transcript, int]] = {}
        """The file and the line at which each task begins."""
        self.sessions: list[tuple[Transcript, list[str]]] = []
        """Each session's file, with the task of each of its prompts, or its one task if it has none."""
        self.calls: dict[str, tuple[Call, str, Transcript]] = {}
        """By ID: the call, its task and its file."""
        self.tools: dict[str, tuple[Tool, str, str]] = {}
        """By ID: the tool call, its task and the ID of the model call that made it."""
        self.orphans: list[Transcript] = []
        """Subagent files whose session is not in the input."""
        self.spells: list[tuple[Transcript, list[tuple[int, str, str]]]] = []
        """Each subagent file, with the first line, the delegating call and the task of each spell of its work."""
        self._by_session, self._with_edges = by_session, with_edges
        self._delegations: dict[str, tuple[Delegation, Transcript]] = {}
        self._covered: set[str] = set()
        self._by_target: dict[str, list[tuple[Delegation, Transcript]]] = defaultdict(list)
        self._by_prompt: dict[tuple[str, str], list[Delegation]] = defaultdict(list)
        self._timelines: dict[str, list[tuple[datetime, str]]] = defaultdict(list)
        """By session: the first task, then the others in order of time."""
        self._tips: dict[tuple[str, str], list[str]] = {}
        self._echoes: list[tuple[Call, str, Transcript]] = []

        ordered = sorted(transcripts, key=by_age)
        for file in ordered:
            if not file.is_subagent:
                self._add_session(file)
        self._add_subagents([file for file in ordered if file.is_subagent])
        for call, task, file in self._echoes:  # last, since a subagent's own file is fuller and in order
            self._add(call, task, file, call.parent)

    def absent(self) -> Iterable[tuple[Delegation, str, Transcript]]:
        """Each delegation whose spend is in no file, with its task and its file."""
        for key, (delegation, file) in self._delegations.items():
            if delegation.expects_transcript and key not in self._covered and key in self.tools:
                yield delegation, self.tools[key][1], file

    def _tasks_of(self, file: Transcript) -> list[str]:
        if file.prompts and not self._by_session:
            names: list[str] = []
            for prompt in file.prompts:
                if prompt.follows_up and names:
                    self.names.by_key.setdefault(prompt.id, names[-1])
                names.append(self._named(prompt, file))
            return names
        first = file.prompts[0] if file.prompts else Prompt("", 1, None)
        start = Prompt(session_of(file), first.line, None if file.start == NO_TIME else file.start)
        return [self._named(start, file)] * max(len(file.prompts), 1)

    def _named(self, start: Prompt, file: Transcript) -> str:
        if start.id not in self.names.by_key:
            session = start.id if self._by_session else ""
            name = self.names.begin(start.id, start.id[:8], start.time, file.at(start.line), session)
            self.origins[name] = file, start.line
        return self.names.by_key[start.id]

    def _add_session(self, file: Transcript) -> None:
        self._note_delegations(file)
        if not file.calls and not file.prompts:
            return
        tasks = self._tasks_of(file)
        self.sessions.append((file, tasks))
        times = [prompt.time or NO_TIME for prompt in file.prompts] or [NO_TIME]
        for session in {file.session, *file.recorded_sessions[-1:]}:
            timeline = self._timelines[session]
            for entry in zip(times, tasks, strict=True):
                while len(timeline) > 1 and timeline[-1][0] > entry[0]:  # a later prompt hides it from any search
                    timeline.pop()
                timeline.append(entry)
        tasks = [*tasks, tasks[0]]  # at index -1, for calls before the first prompt
        for call in file.calls:
            if call.echo:
                self._echoes.append((call, tasks[call.prompt], file))
            else:
                self._add(call, tasks[call.prompt], file, call.parent)

    def _note_delegations(self, file: Transcript) -> None:
        for delegation in file.delegations:
            known = self._delegations.get(delegation.key)
            if not known or (not delegation.expects_transcript and not known[0].target):  # a copy may have the result
                self._delegations[delegation.key] = delegation, file
            if delegation.covered:
                self._covered.add(delegation.key)
            if delegation.target:
                self._by_target[delegation.target].append((delegation, file))
            if delegation.prompt_digest and delegation.expects_transcript and not delegation.target:
                for session in {file.session, *file.recorded_sessions}:
                    insort(self._by_prompt[session, delegation.prompt_digest], delegation, key=_time)

    def _add_subagents(self, waiting: list[Transcript]) -> None:
        """A nested subagent waits for its parent. Links by ID go before links by prompt, which can be ambiguous."""
        while waiting:
            unlinked = []
            for file in waiting:
                if parents := self._named_parents(file):
                    self._add_subagent(file, parents)
                else:
                    unlinked.append(file)
            if len(unlinked) == len(waiting):
                break
            waiting = unlinked
        for file in waiting:
            self._add_subagent(file, self._named_parents(file) or self._parent_by_prompt(file))

    def _named_parents(self, file: Transcript) -> list[Delegation]:
        """The calls that started or resumed this subagent, in order of time."""
        named = [pair for target in (file.agent, file.workflow) for pair in self._by_target.get(target, ())]
        # Short agent IDs repeat between sessions.
        near = [pair for pair in named if {pair[1].session, *pair[1].recorded_sessions} & {*file.recorded_sessions}]
        if not near and file.session not in self._timelines:
            near = named
        if file.delegated_by in self._delegations:
            near.append(self._delegations[file.delegated_by])
        parents = (delegation for delegation, _ in near if delegation.key in self.tools)
        return sorted(parents, key=_time)

    def _parent_by_prompt(self, file: Transcript) -> list[Delegation]:
        """The free call with the subagent's prompt that is nearest in time; of several at one time, the first."""
        nearest = []
        for session in file.recorded_sessions:
            same = self._by_prompt.get((session, file.prompt_digest), [])
            earlier = self._next_free(same, bisect_left(same, file.start, key=_time) - 1, -1)
            for time in (_time(earlier), file.start) if earlier else (file.start,):
                nearest.append(self._next_free(same, bisect_left(same, time, key=_time), 1))
        return sorted(filter(None, nearest), key=lambda delegation: abs(_time(delegation) - file.start))[:1]

    def _next_free(self, delegations: list[Delegation], at: int, step: int) -> Delegation | None:
        """Drops the covered ones on its way, so that no search passes them again."""
        while 0 <= at < len(delegations):
            if delegations[at].key in self._covered:
                del delegations[at]
                at += min(step, 0)
            elif delegations[at].key in self.tools:
                return delegations[at]
            else:
                at += step
        return None

    def _add_subagent(self, file: Transcript, parents: list[Delegation]) -> None:
        self._covered.update(parent.key for parent in parents)
        self._note_delegations(file)
        if not file.calls:
            return
        parent = parents[0].key if parents else ""
        task = self.tools[parent][1] if parents else self._nearest_task(file)
        resumptions = parents[:0:-1]
        spells = [(1, parent, task)]
        self.spells.append((file, spells))
        for call in file.calls:
            while resumptions and call.time and (resumptions[-1].time or NO_TIME) <= call.time:
                parent = resumptions.pop().key
                task = self.tools[parent][1]
                spells.append((call.line, parent, task))
            if call.echo:
                self._echoes.append((call, task, file))
            else:
                self._add(call, task, file, parent)

    def _nearest_task(self, file: Transcript) -> str:
        timeline = next(filter(None, map(self._timelines.get, file.recorded_sessions)), None)
        if not timeline:
            self.orphans.append(file)
            return self._tasks_of(file)[0]
        return timeline[bisect_right(timeline, file.start, lo=1, key=itemgetter(0)) - 1][1]

    def _add(self, call: Call, task: str, file: Transcript, parent: str) -> None:
        tools = self.tools
        if parent in tools:
            task = tools[parent][1]
        if known := self.calls.get(call.id):
            known[0].absorb(call.model, call.tokens, call.final, call.extras)
            task = known[1]
        else:
            self.calls[call.id] = call, task, file
        if self._with_edges:
            self._connect(call, task, (f"{task} {file.below}", parent), is_new=not known)
        for tool in call.tools:
            if tool.key not in tools:
                tools[tool.key] = tool, task, call.id
            elif tool.failed or tool.effect:  # only a later copy may have the result
                first = tools[tool.key][0]
                first.failed, first.effect = first.failed or tool.failed, max(first.effect, tool.effect)

    def _connect(self, call: Call, task: str, thread: tuple[str, str], is_new: bool) -> None:
        """A call follows the tools of the call before it. Edges end only in new events, so they form no cycle."""
        edges = self.names.tasks[task].edges
        if is_new:
            before = self._tips.get(thread, [thread[1]])
            edges += [(key, call.id) for key in before if self._task_of(key) == task]
        edges += [(call.id, tool.key) for tool in call.tools if tool.key not in self.tools]
        self._tips[thread] = [tool.key for tool in call.tools] or [call.id]

    def _task_of(self, event_id: str) -> str | None:
        entry = self.tools.get(event_id) or self.calls.get(event_id)
        return entry[1] if entry else None


def _time(delegation: Delegation) -> datetime:
    return delegation.time or NO_TIME
