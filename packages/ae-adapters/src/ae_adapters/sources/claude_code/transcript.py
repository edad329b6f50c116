"""What is kept of one file: its calls and how they hang together, without content."""

from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Raw, Struct
from msgspec.structs import astuple

from ae_adapters.families.sessions import threads
from ae_adapters.families.sessions.scanning import NOTHING
from ae_adapters.families.sessions.threads import Tool
from ae_adapters.reading.meter.metered import Buckets, Extras
from ae_adapters.reading.meter.terms import split_terms
from ae_adapters.reading.notes import Kind
from ae_adapters.sources.claude_code.fields import ModelTotals, decoded

NO_TIME = datetime.min.replace(tzinfo=UTC)

Counts = tuple[int, ...]
"""As totals have them: input, output, cache reads, all cache writes, web searches, and the writes for an hour."""
Totals = dict[str, Counts]
"""By model."""
NO_COUNTS: Counts = (0,) * 6


class Sighting(Struct, array_like=True, gc=False):
    """A note before its task is known. Those of one kind with one key are copies."""

    kind: Kind
    key: str
    line: int
    usd: float = 0.0


class Call(Struct, array_like=True, omit_defaults=True, gc=False):
    """One model response, over all its rows."""

    id: str
    model: str
    tokens: Buckets | None
    final: bool
    """Whether the output count is the last one."""
    line: int
    time: datetime | None
    prompt: int
    """The index of the latest prompt, or -1 before the first."""
    parent: str
    """For a subagent's call in its session's file, the ID of the tool call that delegated."""
    tools: list[Tool]
    echo: bool = False
    """Whether it is known only from progress records."""
    row: str = ""
    """The UUID of its first row, if that has no request ID to vouch for the message ID."""
    failed: bool = False
    calls: int = 1
    cost_usd: float | None = None
    declined: bool = False
    """Whether it is an attempt that a model declined before another one answered."""
    extras: Extras | None = None
    is_apart: bool = False
    """Whether it is a run's total or a further step of a response, and so no turn of the conversation."""
    is_stopped: bool = False
    """Whether the user then interrupted the agent, or rejected one of its tool calls."""

    def absorb(self, model: str, tokens: Buckets | None, final: bool, extras: Extras | None) -> None:
        """Take in another row of the response. Early rows hold a running output count, so the largest is right."""
        if tokens and (not self.tokens or (tokens[1], final) >= (self.tokens[1], self.final)):
            self.model, self.tokens, self.extras = model, tokens, extras or self.extras
        if tokens and final:
            self.final = True


class Prompt(Struct, array_like=True, omit_defaults=True, gc=False):
    """The record that begins a task."""

    id: str
    line: int
    time: datetime | None
    follows_up: bool = False
    """Whether it joins the task before it. Only the task units `request` and `change` look."""
    is_committed: bool = False
    """Whether the person committed after it, with a shell command of their own."""


class Delegation(threads.Delegation, array_like=True, omit_defaults=True, gc=False):
    """A tool call that sets a subagent or a workflow to work. Its target may be the ID of a workflow's run."""

    prompt_digest: str = ""
    expects_transcript: bool = False
    covered: bool = False
    """Whether its spend is recorded in the same file."""


class Place(Struct, array_like=True, gc=False):
    """Where the work is done, from this line on."""

    line: int
    folder: str
    branch: str
    run: str
    """The session of a run of `claude -p`."""


class Result(Struct, kw_only=True):
    """Running totals: the result of a run of `claude -p`, or a session's cost state."""

    id: str
    line: int
    session: str
    totals: Totals | None
    """`None` if they cannot be read."""
    cost_usd: float | None
    calls: tuple[int, int]
    """The slice of the file's calls that it closes."""
    delegations: tuple[int, int] = (0, 0)
    prompt: int = -1
    main_loop: Buckets | None = None
    """What this turn used, without its subagents."""
    terms: str = ""
    """What the main loop's speed, tier and region add to its model's name."""
    turns: int = 1
    declined: list[tuple[str, Buckets]] = []
    """The model and the tokens of each attempt that was declined in the turn's last call."""
    failed: bool = False
    carries_totals: bool | None = None
    """Whether its version of Claude Code begins a resumed run with the earlier totals, if the version is known."""


class Transcript(Struct):
    """One file of a session, a subagent or a run, with its calls in the order of its lines."""

    name: str
    """The file, as messages call it."""
    below: str
    """Its path, to order files by."""
    session: str
    position: str = "line"
    records: int = 0
    """The number of its last line or record."""
    recorded_sessions: list[str] = []
    start: datetime = NO_TIME
    end: datetime = NO_TIME
    is_subagent: bool = False
    is_run: bool = False
    """Whether it is the output of `claude -p`."""
    is_interrupted: bool = False
    agent: str = ""
    workflow: str = ""
    delegated_by: str = ""
    prompt_digest: str = ""
    prompts: list[Prompt] = []
    calls: list[Call] = []
    delegations: list[Delegation] = []
    results: list[Result] = []
    sightings: list[Sighting] = []
    agent_type: str = ""
    places: list[Place] = []
    """Only if an attribute needs them."""
    typed: dict[int, str] = {}
    """The digests of the user's texts by line, only if the attribute `prompt` is named."""

    def at(self, line: int) -> str:
        """A place in the file, for a message."""
        return f"{self.name}, {self.position} {line}"

    def note(self, kind: Kind, key: str, line: int, usd: float = 0.0) -> None:
        """Note something that a copy of the file would show under the same key."""
        self.sightings.append(Sighting(kind, key, line, usd))


def by_age(file: Transcript) -> tuple[datetime, datetime, str]:
    """The order in which an original comes before its copies."""
    return file.start, file.end, file.below


def session_of(file: Transcript) -> str:
    """The file's name is the session's, unless someone has renamed it."""
    if file.is_run:
        return file.recorded_sessions[0]
    recorded = file.recorded_sessions or [file.session]
    return file.session if file.session in recorded else recorded[-1]


def counts_of(tokens: Buckets | None) -> Counts:
    """A call's tokens as totals would have them."""
    return (*tokens[:3], tokens[3] + tokens[4], 0, tokens[4]) if tokens else NO_COUNTS


def summed(calls: Iterable[Call]) -> Counts:
    """The tokens of all these calls, as totals would have them."""
    return tuple(map(sum, zip(NO_COUNTS, *(counts_of(call.tokens) for call in calls), strict=True)))


def totals_of(model_usage: Raw) -> Totals | None:
    """A record's totals by model, or `None` if they cannot be read."""
    listed = {} if model_usage == NOTHING else decoded(model_usage, dict[str, ModelTotals], None)
    return None if listed is None else {model: astuple(row) for model, row in listed.items()}


def listed_as(model: str, totals: Totals) -> str | None:
    """Totals may spell a row's model with a provider's prefix or a suffix such as `[1m]`."""
    name = split_terms(model)[0]
    return name if name in totals else min((listed for listed in totals if name and name in listed), default=None)


def search_of(call: Call, time: datetime | None, count: int) -> Tool:
    """The web searches that the provider ran for this call."""
    return Tool(f"{call.id}:web_search", time, "web_search", calls=count, unit="web_searches", model=call.model)
