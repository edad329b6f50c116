"""What can be noticed in a tree of spans, and its fate."""

from collections import defaultdict

from ae_adapters.families.spans.dialects import EMBEDDING
from ae_adapters.families.spans.spans import Span
from ae_adapters.families.spans.tree import ROLL_UP
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.parts.rest import Rest

_LEAST_CACHED = 1024
"""Providers cache no shorter prompt."""
_INPUT_USD, _OUTPUT_USD, _SEARCHES_USD = 5e-6, 25e-6, 0.05
"""Generous prices: of a large model's tokens, and of the searches of one call."""
STREAM_FIX = "An OpenAI stream needs stream_options with include_usage."
_WHOLE_TRACES = "Export whole traces, and give all of their files together."

NO_USAGE = Kind(code="call-without-usage", fate=Fate.GAP, meaning="a model call has no token counts")
HALF_USAGE = Kind(code="call-with-half-usage", fate=Fate.GAP, meaning="a model call lacks its input or output count")
SILENT_AGENT = Kind(
    code="silent-agent",
    fate=Fate.GAP,
    meaning="an agent ran, but its trace has no model span and no usage",
    fix="Instrument the model client.",
)
SHORTFALL = Kind(
    code="total-above-calls",
    fate=Fate.GAP,
    meaning="an agent span's total exceeds the calls below it",
    fix=_WHOLE_TRACES,
)

ABSENT_SPAN = Kind(
    code="absent-span",
    fate=Fate.DOUBT,
    noun="trace that lacks a parent or another step that it names",
    plural="traces that lack a parent or another step that they name",
    meaning="spend may be missing with it",
    fix=_WHOLE_TRACES,
)
BARE_TRACE = Kind(
    code="bare-trace",
    fate=Fate.DOUBT,
    noun="trace without any step",
    plural="traces without any step",
    meaning="each is a task, and any spend of its steps is missing",
    fix="Export the steps of the same period as the traces.",
)
DEFAULT_LIMIT = Kind(
    code="default-limit",
    fate=Fate.DOUBT,
    noun="export of exactly the size at which its client stops by default",
    plural="exports of exactly the size at which their client stops by default",
    meaning="all beyond that is missing",
    fix="Export it again with a higher limit.",
)
SAMPLED = Kind(
    code="sampled-trace",
    fate=Fate.DOUBT,
    noun="trace that says that it was sampled",
    plural="traces that say that they were sampled",
    meaning="totals leave out what the sampler dropped, and rates hold for all runs only if it chose at random",
    fix="Record a period with sampling turned off.",
)
RESENT = Kind(
    code="resent-request",
    fate=Fate.DOUBT,
    noun="request that the client resent without a span of its own",
    plural="requests that the client resent without spans of their own",
    meaning="such attempts are not counted, and may have been billed",
    fix="Record a span for each attempt, for example by retrying outside the client.",
)
BORROWED = Kind(
    code="borrowed-span",
    fate=Fate.DOUBT,
    noun="span of yours onto which LiteLLM wrote its calls",
    plural="spans of yours onto which LiteLLM wrote its calls",
    meaning="each call replaces the one before, so spend may be missing",
    fix="Set USE_OTEL_LITELLM_REQUEST_SPAN=true.",
)
NO_MODEL_CALL = Kind(
    code="no-model-call",
    fate=Fate.DOUBT,
    noun="task with tool calls and no model call",
    plural="tasks with tool calls and no model call",
    meaning="the spend of its model may be missing",
    fix="Check that the model client is instrumented.",
)
WITHOUT_KEY = Kind(
    code="trace-without-key",
    fate=Fate.DOUBT,
    doubt="split-tasks",
    noun="trace without the attribute that --task-unit names",
    plural="traces without the attribute that --task-unit names",
    meaning="each is a task of its own, although it may belong to another",
    fix="Record that key on every trace, or use --task-unit trace.",
)

SURPLUS = Kind(
    code="surplus-tokens",
    fate=Fate.LIMIT,
    noun="model call whose total is above input plus output",
    plural="model calls whose total is above input plus output",
    meaning="some tokens are not priced",
    fix="Record every count that the provider returns.",
)
UNREAD_USAGE = Kind(
    code="unread-usage",
    fate=Fate.LIMIT,
    noun="span with counts that belong to no model call",
    plural="spans with counts that belong to no model call",
    meaning="they may stand for spend that no call shows",
    fix="Add what the bill shows for it as events with a direct cost.",
)
UNCOUNTED = Kind(
    code="uncounted-step",
    fate=Fate.LIMIT,
    noun="step whose usage is not counted",
    plural="steps whose usage is not counted",
    meaning="such a step is no model call, has none below it, and may hold an estimate",
    fix="Record it as a model call if it is one.",
)
NO_CACHE_COUNT = Kind(
    code="no-cache-count",
    fate=Fate.AT_MOST,
    noun="model call without a cache count",
    plural="model calls without a cache count",
    meaning="all input is priced as uncached, so the bill may be lower",
    fix="Record and export the counts of cached tokens.",
)

INFERRED = Kind(
    code="inferred-duplicate",
    fate=Fate.HARMLESS,
    noun="duplicate span",
    meaning="two libraries recorded calls that agree in time and usage, so each is inferred to be one call and merged",
)
SUMMED = Kind(
    code="summed-usage",
    fate=Fate.HARMLESS,
    noun="agent span with no model span below",
    plural="agent spans with no model span below",
    meaning="the usage is counted as it stands, and the number of calls is unknown",
)
ONLY_TOTALS = Kind(
    code="only-totals",
    fate=Fate.HARMLESS,
    noun="run with only totals",
    plural="runs with only totals",
    meaning="such tokens are in no model's row, and their cost is as the export states it, or else a gap",
)
REASONING_ADDED = Kind(
    code="reasoning-added",
    fate=Fate.HARMLESS,
    noun="model call whose output count leaves out the reasoning",
    plural="model calls whose output count leaves out the reasoning",
    meaning="those tokens are added to it",
)
CACHE_APART = Kind(
    code="cache-apart",
    fate=Fate.HARMLESS,
    noun="library whose input counts leave out the cache",
    plural="libraries whose input counts leave out the cache",
    meaning="that is against the conventions, and they are read so",
)
REMOTE_PARENT = Kind(
    code="remote-parent",
    fate=Fate.HARMLESS,
    noun="trace that lacks only the spans of calling services",
    plural="traces that lack only the spans of calling services",
    meaning="each part that is there begins where a service was called, and is whole from there on",
)
WITHOUT_SESSION = Kind(
    code="trace-without-session",
    fate=Fate.HARMLESS,
    noun="trace without a session",
    plural="traces without a session",
    meaning="each is a task of its own",
)
LONE_CALLS = Kind(
    code="lone-calls",
    fate=Fate.HARMLESS,
    noun="call that is a trace by itself",
    plural="calls that are each a trace",
    meaning="each is a task",
    fix="--task-unit session groups them.",
)
NOTHING_TO_JOIN = Kind(
    code="nothing-to-join",
    fate=Fate.HARMLESS,
    noun="export in which no session has a second trace with a recorded prompt",
    plural="exports in which no session has a second trace with a recorded prompt",
    meaning="--task-unit request joined nothing",
)


def place_of(span: Span) -> str:
    """The span's trace, for a message."""
    return f"{span.file}, trace {span.trace}"


def generous_usd(span: Span) -> float:
    """What the span's usage is unlikely to cost more than."""
    tokens = span.tokens or Metered()
    return span.cost_usd or (tokens.input or 0) * _INPUT_USD + (tokens.output or 0) * _OUTPUT_USD


def unread_usage(span: Span, task: str) -> list[Note]:
    """The span counts once, and each of its keys is named."""
    first, *others = span.unknown
    note = UNREAD_USAGE.at(span.file, detail=first, task_id=task, usd=generous_usd(span) + _SEARCHES_USD)
    return [note, *(UNREAD_USAGE.at(count=0, detail=key, task_id=task) for key in others)]


class CallNotes:
    """Notices what may be wrong with the counts of calls."""

    def __init__(self) -> None:
        self._notes: list[Note] = []
        self._without_cache: dict[tuple[str, str], dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
        self._with_cache: set[tuple[str, str]] = set()

    def add(self, call: Span, task: str) -> None:
        """Take one merged call."""
        if call.resends:
            self._notes.append(RESENT.at(place_of(call), count=call.resends, task_id=task))
        if (tokens := call.tokens) is None:
            return
        if tokens.read is not None or tokens.write is not None:
            self._with_cache.add((call.scope, call.name))
        elif (tokens.input or 0) >= _LEAST_CACHED and call.kind != EMBEDDING:
            self._without_cache[call.scope, call.name][task].append(call)
        if tokens.surplus:
            self._notes.append(SURPLUS.at(call.file, task_id=task, usd=tokens.surplus * _OUTPUT_USD))
        if tokens.reasoning_added:
            self._notes.append(REASONING_ADDED.at(call.file))
        if call.kind == ROLL_UP:
            self._notes.append(SUMMED.at(call.file))

    def notes(self, kind: str, rest: Rest) -> list[Note]:
        """A kind of span that has a cache count elsewhere only leaves out its zeros."""
        topic = f"spans of {kind} with a cache count"
        rest.tell(topic, map(repr, self._with_cache))
        uncached = (by_task for key, by_task in self._without_cache.items() if not rest.holds(topic, repr(key)))
        return self._notes + [
            NO_CACHE_COUNT.at(calls[0].file, count=len(calls), task_id=task, usd=sum(map(_input_usd, calls)))
            for by_task in uncached
            for task, calls in by_task.items()
        ]


def _input_usd(call: Span) -> float:
    whole_input = call.tokens.input or 0 if call.tokens else 0
    return min(whole_input * _INPUT_USD, generous_usd(call))
