"""What one run of an agent spent, from its steps, or else from its totals."""

from collections.abc import Iterable
from datetime import datetime
from math import fsum
from typing import NamedTuple

from msgspec import Struct

from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.families.sessions.threads import Tool, normal_name, time_of
from ae_adapters.reading.attributes import MAIN, prompt_digest
from ae_adapters.reading.defects import DAMAGED_RECORD
from ae_adapters.reading.meter.accounting import CACHE_APART, INSIDE, WRITES_APART, Apart
from ae_adapters.reading.meter.steps import further_steps, metered_event
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.tasks import Step
from ae_adapters.sources.harbor.records import Metrics, Totals, Trajectory
from ae_adapters.sources.harbor.walking import Document, Lost, Visit
from ae_kernel import TraceEvent

NO_USAGE = "usage not recorded"
ABSENT = "trajectory absent"
UNREADABLE = "trajectory unreadable"
SHORT = "steps missing"

_APART: dict[str | None, Apart] = {
    **dict.fromkeys(("opencode", "mimo"), WRITES_APART | {"reasoning"}),
    **dict.fromkeys(("openclaw", "rovodev-cli"), WRITES_APART),
}
"""What Harbor leaves out of an agent's `prompt_tokens` and `completion_tokens`."""
_HIDES_WRITES = "terminus"
"""This agent counts cache writes as plain input, so its stated cost knows more than its tokens."""
_TOLERATED_SHARE = 0.01
_MOST_TOKENS = 2**53
_CACHE_WRITE_EXTRA_USD = 1.25e-6
"""What writing a token to a dear model's cache costs beyond plain input."""
_REPEATS = Kind(
    code="repeated-usage",
    fate=Fate.HARMLESS,
    noun="step with the usage of the step before it",
    plural="steps with the usage of the step before them",
    meaning="they are one call and count once, so Harbor's own totals may be higher",
)
ONLY_TOTALS = Kind(
    code="run-totals",
    fate=Fate.LIMIT,
    noun="run of which only the totals are recorded",
    plural="runs of which only the totals are recorded",
    meaning="they count as one call, with any cache writes as plain input",
    fix="Have the agent write its trajectory.",
)


class Item(NamedTuple):
    """An event that has no IDs yet."""

    event: TraceEvent
    agent: str
    where: str
    argument_digest: int | None = None
    arguments: str = ""
    gap: Note | None = None
    thread: str = ""


class Spend(Struct):
    """The events of one run of an agent, and the cost that is stated for them together."""

    items: list[Item] = []
    stated_usd: float | None = None
    is_stated_whole: bool = False
    """Whether that cost is the run's total, and not just the sum of the steps that state one."""
    notes: list[Note] = []
    prompt_digest: str = ""
    session: str = ""
    agent_name: str = ""


class _Reading(Struct):
    """How a document's metrics are to be read, and what it has shown so far."""

    apart: Apart
    previous: Metrics | None = None
    has_answered: bool = False


class Tally:
    """Takes the steps of one run in order."""

    def __init__(self, wanted: Wanted, model: str = "", start: datetime | None = None) -> None:
        self._wanted, self._model, self._time = wanted, model, start
        self._spend = Spend()
        self._readings: dict[Document, _Reading] = {}
        self._lost: list[Lost] = []
        self._without_usage: list[Visit] = []
        self._tokens_shown = 0
        """With every repeat, as Harbor adds them up."""
        self.has_steps = False
        """Whether any step was new."""

    def take(self, visits: Iterable[Visit | Lost]) -> None:
        """Count these steps."""
        for visit in visits:
            if isinstance(visit, Lost):
                self._lost.append(visit)
            else:
                self._take(visit)

    def settled(self, where: str, totals: Totals | None) -> Spend:
        """The spend. Without `totals` of the trial, the largest that the main agent's files state stand in."""
        spend = self._spend
        if totals is None or not (totals.tokens or totals.cost_usd is not None):
            own = (document.trajectory.totals for document in self._readings if document.agent == MAIN)
            totals = max(own, key=lambda each: (each.tokens, each.cost_usd or 0), default=Totals())
        step_costs = [item.event.stated_cost_usd for item in spend.items if item.event.stated_cost_usd is not None]
        spend.stated_usd = fsum(step_costs) if totals.cost_usd is None and step_costs else totals.cost_usd
        spend.is_stated_whole = totals.cost_usd is not None
        if any(reading.previous for reading in self._readings.values()):
            self._add_what_steps_lack(where, totals)
        elif totals.tokens or totals.cost_usd:
            self._add_totals(totals, self._model, MAIN, where)
            if damaged := next((lost for lost in self._lost if lost.error), None):
                spend.notes.append(DAMAGED_RECORD.at(damaged.where))
        else:
            self._add_losses()
            if not self._lost:
                self._gap(NO_USAGE, MAIN, where)
        return spend

    def _take(self, visit: Visit) -> None:
        document, step = visit.document, visit.step
        if document not in self._readings:
            self._open(document)
        reading = self._readings[document]
        metrics = step.metrics if step.metrics and _says_anything(step.metrics) else None
        is_repeat = metrics is not None and metrics == reading.previous and _may_repeat(visit)
        if metrics:
            reading.previous = metrics
            self._tokens_shown += (metrics.prompt_tokens or 0) + (metrics.completion_tokens or 0)
        if not visit.is_new:
            return
        self.has_steps = True
        self._time = time_of(step.timestamp) or self._time
        where = f"{document.name}, step {visit.number}"
        if step.source == "user" and self._wanted.prompts and visit.agent == MAIN and not reading.has_answered:
            self._spend.prompt_digest = self._spend.prompt_digest or prompt_digest(step.prompt())
        reading.has_answered |= step.source == "agent" and step.llm_call_count != 0
        if is_repeat:
            self._spend.notes.append(_REPEATS.at(where))
        elif metrics:
            self._add_call(visit, metrics, reading.apart, where)
        elif step.llm_call_count:
            self._without_usage.append(visit)
        self._add_tools(visit, where)

    def _open(self, document: Document) -> None:
        trajectory = document.trajectory
        self._readings[document] = _reading_of(trajectory)
        if document.agent == MAIN:
            step_models = (step.model_name for step in trajectory.steps if step.model_name)
            self._model = self._model or trajectory.agent.model_name or next(step_models, "")
            self._spend.session = self._spend.session or trajectory.session_id or ""
            self._spend.agent_name = self._spend.agent_name or trajectory.agent.name or ""

    def _add_call(self, visit: Visit, metrics: Metrics, apart: Apart, where: str) -> None:
        agent = visit.document.trajectory.agent
        model = name_of(visit.step.model_name or agent.model_name or self._model)
        knows_more = (agent.name or "").startswith(_HIDES_WRITES) or model.startswith("openrouter/")
        event = TraceEvent(
            "",
            "",
            "model",
            self._time,
            model=model,
            calls=visit.step.llm_call_count or 1,
            stated_cost_usd=metrics.cost_usd,
            stated_as_billed=bool(metrics.cost_usd) and knows_more,
        )
        usage = metrics.usage(model, apart)
        call = Step(metered_event(event, usage))
        call.thread = "" if usage.read is None else f"{visit.document.name} {visit.agent}"
        steps = (call, *further_steps(call, usage, model, where))
        self._spend.items += [Item(step.event, visit.agent, where, gap=step.gap, thread=step.thread) for step in steps]

    def _add_tools(self, visit: Visit, where: str) -> None:
        for call in visit.step.tool_calls or ():
            tool = Tool("", self._time, name_of(call.function_name))
            if self._wanted.arguments:
                self._wanted.note_arguments(tool, call.arguments)
            status = "error" if visit.step.has_failed(call) else "ok"
            event = TraceEvent("", "", "tool", tool.time, tool.name, "", 0, 0, None, status)
            self._spend.items.append(Item(event, visit.agent, where, tool.digest, tool.arguments))

    def _add_what_steps_lack(self, where: str, totals: Totals) -> None:
        """Totals that the steps add up to show that no step lacks its usage."""
        has_gap = bool(self._lost)
        self._add_losses()
        for document, reading in self._readings.items():
            if document.agent == MAIN or reading.previous or not reading.has_answered:
                continue
            own = document.trajectory.totals
            if own.tokens:
                self._add_totals(own, document.trajectory.agent.model_name or "", document.agent, document.name)
                self._tokens_shown += own.tokens
            else:
                self._gap(NO_USAGE, document.agent, document.name)
                has_gap = True
        if not has_gap and totals.tokens > self._tokens_shown * (1 + _TOLERATED_SHARE):
            self._gap(SHORT, MAIN, where)
        for visit in () if totals.tokens else self._without_usage:
            if visit.document.agent == MAIN or self._readings[visit.document].previous:
                self._gap(NO_USAGE, visit.agent, f"{visit.document.name}, step {visit.number}")

    def _add_totals(self, totals: Totals, model: str, agent: str, where: str) -> None:
        """`model_usage` may leave out subagents, so it splits the totals only if it adds up to them."""
        by_model = totals.model_usage or {}
        if not totals.tokens or sum(own.tokens for own in by_model.values()) != totals.tokens:
            by_model = {model: totals}
        for name, own in by_model.items():
            prompt, read = _whole(own.n_input_tokens), _whole(own.n_cache_tokens) or 0
            event = TraceEvent(
                "",
                "",
                "model",
                self._time,
                model=name_of(name),
                input_tokens=prompt - read if prompt is not None and prompt >= read else prompt,
                output_tokens=_whole(own.n_output_tokens),
                cache_read_tokens=read,
                unknown_calls=True,
                stated_cost_usd=own.cost_usd,
                stated_as_billed=bool(own.cost_usd),
            )
            self._spend.items.append(Item(event, agent, where))
        fresh = max((totals.n_input_tokens or 0) - (totals.n_cache_tokens or 0), 0)
        self._spend.notes.append(ONLY_TOTALS.at(where, usd=min(fresh, _MOST_TOKENS) * _CACHE_WRITE_EXTRA_USD))

    def _add_losses(self) -> None:
        for lost in self._lost:
            self._gap(UNREADABLE if lost.error else ABSENT, lost.agent, lost.where)

    def _gap(self, cause: str, agent: str, where: str) -> None:
        event = TraceEvent("", "", "gap", self._time, cause, unknown_calls=True)
        self._spend.items.append(Item(event, agent, where))


def name_of(recorded: str | None) -> str:
    """A name as it may stand in an event."""
    return normal_name(recorded) or "unknown"


def _reading_of(trajectory: Trajectory) -> _Reading:
    """One step whose cached tokens exceed its prompt shows that the whole file keeps them apart."""
    apart = _APART.get(trajectory.agent.name, INSIDE)
    for metrics in (step.metrics for step in trajectory.steps):
        if metrics and metrics.prompt_tokens is not None:
            usage = metrics.usage("", CACHE_APART)
            if usage.cached > metrics.prompt_tokens:
                apart |= CACHE_APART if (usage.read or 0) > metrics.prompt_tokens else WRITES_APART
    return _Reading(apart)


def _says_anything(metrics: Metrics) -> bool:
    counts = (metrics.prompt_tokens, metrics.completion_tokens, metrics.cached_tokens, metrics.cost_usd)
    return any(counts) or metrics.usage("", CACHE_APART).has_counts


def _may_repeat(visit: Visit) -> bool:
    """Only this converter is known to repeat a call's metrics. Any other agent may make two equal calls."""
    return visit.document.trajectory.agent.name == "claude-code"


def _whole(count: float | None) -> int | None:
    return None if count is None or count >= _MOST_TOKENS else int(count)
