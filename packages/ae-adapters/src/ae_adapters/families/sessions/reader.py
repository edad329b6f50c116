"""The reader of a coding agent, given how its files are found and scanned."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from ae_adapters.families.sessions.events import traces_of
from ae_adapters.families.sessions.loading import Agent, Loaded, load, threads_in
from ae_adapters.families.sessions.placing import Placed, Placement
from ae_adapters.families.sessions.records import Remark
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import Contents, OnDemand, TaskContent, changed_since_opened, refuse_pipes
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.reading.traces import Traces
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed, quoted

_FILES_KEPT = 4
_NO_PROMPT = "The file does not record this task's prompt."


class ThreadReader:
    """Offers `read` and `read_content` for one agent."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def read(
        self, paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True
    ) -> Traces:
        """The calls in these files and folders, each once and under its task. Raises `EvidenceError`."""
        if options.evaluation is not None or options.threshold is not None:
            where = "--threshold" if options.evaluation is None else "--evaluation"
            problem = f"{self._agent.title} sessions hold no evaluations"
            fix = "Leave the flag out, and label the tasks in outcomes.csv."
            raise EvidenceError(code="flag-does-not-apply", where=where, problem=problem, fix=fix)
        collector = Collector(options.attributes, self._agent.kind)
        loaded, placement = self._placed(paths, options, progress, detail)
        traces = traces_of(f"source.{self._agent.kind}", placement, collector.wants(AGENT))
        if names := loaded.passed_over:
            traces.warnings.append(f"Passed over {counted(len(names), 'file')} of another format: {listed(names)}.")
        if options.attributes:
            collector.offer("prompt")
            for task, thread, turn in placement.starts.values():
                collector.add(task, project=turn.project, branch=thread.branch, session=thread.id)
                collector.add_prompt_digest(task, turn.prompt_digest)
            collector.fill(traces)
        return traces

    def read_content(self, paths: Sequence[Path], options: ReadOptions) -> Contents:
        """The content of each task. This only finds the tasks' turns, and a lookup reads them. Raises `EvidenceError`."""
        refuse_pipes(paths)
        loaded, placement = self._placed(paths, options, no_progress, detail=False)
        tasks = traces_of("", placement, with_agents=False).starts
        return OnDemand(tasks, _Lookup(self._agent, options, loaded, placement).content_of)

    def _placed(
        self, paths: Sequence[Path], options: ReadOptions, progress: Progress, detail: bool
    ) -> tuple[Loaded, Placement]:
        if options.task_unit not in (None, "prompt", "request", "session"):
            problem = f"{quoted(options.task_unit)} is not a task unit of {self._agent.title}"
            fix = "Choose prompt, request or session."
            raise EvidenceError(code="flag-does-not-apply", where="--task-unit", problem=problem, fix=fix)
        wanted = Wanted(
            arguments=detail,
            argument_values=options.retain_arguments,
            prompts=options.task_unit == "request" or "prompt" in options.attributes,
        )
        loaded = load(self._agent, paths, options, wanted, progress)
        return loaded, Placement([each for threads in loaded.threads.values() for each in threads], options.task_unit)


class _Lookup:
    """Scans a task's files again, this time for their texts."""

    def __init__(self, agent: Agent, options: ReadOptions, loaded: Loaded, placement: Placement) -> None:
        self._scan = lru_cache(_FILES_KEPT)(partial(threads_in, agent, options, Wanted(content=True)))
        self._files = {id(thread): file for file, threads in loaded.threads.items() for thread in threads}
        self._turns: dict[str, dict[str, Placed]] = defaultdict(dict)
        for placed in placement.turns:
            known = self._turns[placed.task].get(placed.turn.key)
            if known is None or len(placed.turn.calls) > len(known.turn.calls):
                self._turns[placed.task][placed.turn.key] = placed
        self._following = {
            before.task: after
            for before, after in pairwise(placement.turns)
            if before.thread is after.thread and before.task != after.task
        }

    def content_of(self, task: str) -> TaskContent:
        builder = ContentBuilder()
        turns = list(self._turns[task].values())
        for placed in turns:
            is_delegated = bool(placed.thread.agent) and placed.thread.id != turns[0].thread.id
            for remark in self._remarks(placed):
                _tell(builder, remark, is_delegated)
        later = self._remarks(self._following[task]) if task in self._following else []
        next_prompt = next((remark.text for remark in later if remark.kind == "prompt"), "")
        return builder.build(next_prompt=next_prompt, note="" if builder.request else _NO_PROMPT)

    def _remarks(self, placed: Placed) -> list[Remark]:
        threads = self._scan(self._files[id(placed.thread)])
        for turn in (turn for thread in threads for turn in thread.turns):
            if turn.key == placed.turn.key:
                return turn.remarks
        raise changed_since_opened(placed.thread.file)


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
