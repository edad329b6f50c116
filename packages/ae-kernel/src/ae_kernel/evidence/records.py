"""The parts of a bundle.

Constructors check nothing; `make_evidence_bundle` does. The order of fields and their defaults are part of the
evidence digest, so a new field goes last and has a default.
"""

from collections.abc import Mapping
from datetime import datetime
from operator import attrgetter
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from ae_kernel.errors import Problem
from ae_kernel.evidence.arguments import NO_ARGUMENTS

# Upper limits keep every sum finite, and refuse infinity and NaN.
Amount = Annotated[float, Meta(ge=0, le=1e15, description="a number from 0 to 1e15")]
SignedAmount = Annotated[float, Meta(ge=-1e15, le=1e15, description="a number")]
Count = Annotated[int, Meta(ge=0, le=10**15, description="a whole number, 0 or more")]
PositiveCount = Annotated[int, Meta(ge=1, le=10**15, description="a whole number, 1 or more")]
Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1, such as 0.8 for 80%")]
Confidence = Annotated[float, Meta(ge=0.5, lt=1, description="a number from 0.5 to below 1, such as 0.95")]
Moment = Annotated[datetime, Meta(tz=True, description="a time with its zone, such as 2026-07-14T10:00:00Z")]
Name = Annotated[str, Meta(pattern=r"\S", description="text that is not blank")]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}$", max_length=64, description="a SHA-256 in 64 hex digits")]
DoubtCode = Literal[
    "absent-part",
    "assumed-price",
    "free-attempts",
    "higher-bill",
    "ignored-losses",
    "label-conflict",
    "missing-records",
    "misspelt-rate",
    "nameless-tool",
    "overstated-cost",
    "price-per-thousand",
    "shared-labels",
    "split-tasks",
    "stale-label",
    "stated-cost",
    "unread-file",
    "unrecorded-spend",
    "unscored-attempts",
    "unsound-scores",
    "zero-direct-cost",
]

DOUBT_CODES: tuple[str, ...] = get_args(DoubtCode)
HIGHER_BILL = "higher-bill"
Disposition = Literal["handed_over", "pending"]
DISPOSITIONS: tuple[str, ...] = get_args(Disposition)

FAILED = frozenset({"error", "failed", "failure", "timeout", "cancelled"})
"""The statuses of a call that did not succeed."""
TOKEN_FIELDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
PRICE_FIELDS = tuple(field.replace("_tokens", "_per_million_usd") for field in TOKEN_FIELDS)
OUTCOME_NUMBERS = ("business_value_usd", "human_minutes", "remediation_cost_usd", "incident_loss_usd")


class Record(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Frozen, strict about keys, and written without its defaults."""


class TraceEvent(Record, frozen=True, gc=False):
    """One model call, tool call or other spend. The token buckets are disjoint; `None` is unknown."""

    task_id: str
    event_id: str
    event_type: str
    timestamp: datetime | None = None
    name: str = ""
    model: str = ""
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    direct_cost_usd: Amount | None = None
    status: str = "ok"
    arguments: Mapping[str, Any] = NO_ARGUMENTS
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    cache_write_1h_tokens: Count = 0
    calls: Count = 1
    partial_usage: bool = False
    unknown_calls: bool = False
    stated_cost_usd: Amount | None = None
    other_units: str = ""
    """What else the model's provider bills, as `units` writes it, such as `input_audio_tokens=900 web_searches=2`."""
    stated_as_billed: bool = False
    """Whether the stated cost knows more than a list price can, as when the biller returned it."""


class Outcome(Record, frozen=True, gc=False):
    """How one task ended. A number that is `None` is unknown, not zero. Only a sample may lack labels."""

    task_id: str
    acceptable: bool | None
    business_value_usd: Amount | None = None
    human_minutes: Amount | None = None
    remediation_cost_usd: Amount | None = None
    incident_loss_usd: Amount | None = None
    judge_acceptable: bool | None = None
    """A model's verdict. It can save labels, and never stands in for one."""
    disposition: Disposition | None = None
    """It overrules the label: a task that a person finished is not acceptable, and one that is pending has no label."""


class TokenPrices(Record, frozen=True, kw_only=True):
    """USD for a million tokens of each bucket. A bucket without a price has unknown cost."""

    input_per_million_usd: Amount | None
    output_per_million_usd: Amount | None
    cache_read_per_million_usd: Amount | None = None
    cache_write_per_million_usd: Amount | None = None
    cache_write_1h_per_million_usd: Amount | None = None
    input_audio_per_million_usd: Amount | None = None
    input_image_per_million_usd: Amount | None = None
    input_video_per_million_usd: Amount | None = None
    output_audio_per_million_usd: Amount | None = None
    output_image_per_million_usd: Amount | None = None
    output_video_per_million_usd: Amount | None = None
    cache_read_audio_per_million_usd: Amount | None = None
    cache_read_image_per_million_usd: Amount | None = None


class LongContextRate(TokenPrices, frozen=True, kw_only=True):
    """Prices for the whole of a call whose input and cache tokens exceed `above_input_tokens`."""

    above_input_tokens: Count


class ModelPrices(TokenPrices, frozen=True, kw_only=True):
    """All that a model's calls are charged for."""

    long_context: LongContextRate | None = None
    citations_per_million_usd: Amount | None = None
    characters_per_million_usd: Amount | None = None
    per_audio_second_usd: Amount | None = None
    per_image_usd: Amount | None = None
    per_page_usd: Amount | None = None
    per_web_search_usd: Amount | None = None
    per_file_search_usd: Amount | None = None
    per_request_usd: Amount | None = None
    """A fee for each call, on top of its units. Unlike any other price, it is 0 if it is blank."""


class ListedPrices(ModelPrices, frozen=True, kw_only=True):
    """A model's list prices from one time on. The first also hold for all earlier calls."""

    since: Moment | None = None


class ModelRate(ModelPrices, frozen=True, kw_only=True):
    """The rate card's entry for one model."""

    listed: tuple[ListedPrices, ...] = ()
    """As `init` copied them. While the entry's own prices agree with the latest, it ranks as a list price."""


class ToolRate(Record, frozen=True, kw_only=True):
    """The rate card's entry for `tool:NAME` or `tool:*`."""

    per_call_usd: Amount | None


RateCard = Mapping[str, ModelRate | ToolRate]


class Baseline(Record, frozen=True, kw_only=True):
    """What the work costs and yields without the agent."""

    name: Name
    cost_per_attempt_usd: Amount
    acceptable_rate: Share
    value_per_acceptable_outcome_usd: Amount


class Assumptions(Record, frozen=True, kw_only=True):
    """Values that the user puts in place of unknown ones. `None` assumes nothing."""

    business_value_usd: Amount | None = None
    human_minutes: Amount | None = None
    remediation_cost_usd: Amount | None = None
    incident_loss_usd: Amount | None = None
    unknown_event_cost_usd: Amount | None = None
    missing_output_tokens: Count | None = None
    calls: Count | None = None
    handed_over: bool | None = None
    """Whether a person finished each unacceptable task that took more than a review and has no disposition."""


class Sampling(Record, frozen=True, kw_only=True):
    """The terms of a decision from labels on only some tasks. The ceilings are promises about every task."""

    seed: Count
    confidence: Confidence
    max_outcome_cost_usd: Amount
    """The most that one task can cost in people, remediation and incidents."""
    max_business_value_usd: Amount


class Answers(Record, frozen=True, kw_only=True):
    """The four answers from which `init` derives the baseline, the limits and the assumptions."""

    hourly_cost_usd: Amount
    minutes_by_hand: Amount
    review_minutes: Amount
    min_acceptable_rate: Share


class Policy(Record, frozen=True, kw_only=True):
    """The limits that a decision is held to."""

    human_hourly_cost_usd: Amount
    min_acceptable_rate: Share
    max_cost_per_acceptable_outcome_usd: Amount
    max_p95_task_cost_usd: Amount
    max_trace_cost_per_task_usd: Amount
    max_calls_per_task: Count
    min_expected_net_value_per_attempt_usd: SignedAmount = 0.0
    min_incremental_net_value_vs_baseline_usd: SignedAmount = 0.0
    repetition_warning_threshold: PositiveCount = 3
    version: str | Count | Amount | None = None
    min_tasks: Count | None = None
    confidence_level: Confidence | None = None
    max_task_cost_usd: Amount | None = None
    assume: Assumptions = Assumptions()
    accept: tuple[DoubtCode, ...] = ()
    sampling: Sampling | None = None
    max_cap_breach_rate: Share | None = None
    answers: Answers | None = None
    name: Name | None = None
    """What reports call the agent."""


class TaskIdentity(Record, frozen=True, kw_only=True):
    """What a task was: its input and the rubric that judged it. Trials of one input share its digest."""

    task_id: Name
    input_digest: Sha256
    rubric_version: Name
    trial: Count | None = None
    groups: tuple[Name, ...] = ()


class LabelSource(Record, frozen=True, kw_only=True):
    """One import of labels."""

    file: str
    """Its name, without any folder."""
    sha256: str
    rule: str
    """How its rows became labels, in words."""
    labels: Count


class Estimate(Record, frozen=True, kw_only=True):
    """How far the cost of some tasks may be off. It is a doubt only where a green depends on that."""

    doubt: Problem
    extra_usd: SignedAmount
    """For all the doubt's tasks together. It is negative if their cost may be overstated."""
    is_whole: bool = False
    """Whether the amount is what the source states for their model calls, so that only its excess is lacking."""


Cause = Literal["cache-expired", "cache-broken", "cache-unused", "long-context", "abandoned"]


class Excess(Record, frozen=True, gc=False):
    """A model call that used more than it had to. It has no price, so it holds under any rate card."""

    cause: Cause
    call: TraceEvent
    tokens: Count = 0
    """Those of the context that the cause is about. An abandoned call counts whole."""


by_call = attrgetter("call.task_id", "call.event_id", "cause")
"""The order in which excess is kept."""


class Provenance(Record, frozen=True, kw_only=True):
    """Where evidence came from. It is outside the digest."""

    source_id: Name
    source_version: Name = "1"
    warnings: tuple[str, ...] = ()
    arguments_retained: bool = False
    doubts: tuple[Problem, ...] = ()
    """Those that only the files show, such as a second part that was not read. A bundle keeps them."""
    label_sources: tuple[LabelSource, ...] = ()
    estimates: tuple[Estimate, ...] = ()
    excess: tuple[Excess, ...] | None = None
    """As found in the export, which shows conversations and interruptions. It is `None` if nobody has looked."""

    @property
    def source(self) -> str:
        """The source as reports name it, such as `source.csv@1`."""
        return f"{self.source_id}@{self.source_version}"


class TaskEvidence(Struct, frozen=True, gc=False):
    """Everything about one task: the unit that is hashed and costed on its own."""

    task_id: str
    events: tuple[TraceEvent, ...]
    outcome: Outcome
    edges: tuple[tuple[str, str], ...] = ()
