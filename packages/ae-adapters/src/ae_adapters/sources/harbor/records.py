"""Tell Harbor's files from each other, and load the fields that are read. Texts stay undecoded until they are wanted."""

import os
import re
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Raw, Struct, field

from ae_adapters.families.attempts.decoding import decode
from ae_adapters.families.sessions.scanning import CODEX_CONTEXT, NOTHING, text_of, value_of
from ae_adapters.io.files import opening_text, read_bytes
from ae_adapters.io.formats.json_keys import key_paths
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.meter.accounting import Apart
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.usage import metered
from ae_kernel.evidence.records import Amount, Count

_OF_USAGE = re.compile(
    r"(?i)(?!.*total|tool_tokens).*(?:token|cache|search|tool_use|iterations|speed|tier|inference_geo)"
)
"""Converters put anything in `extra`, and the rest of the provider's usage too. Gemini's tools are in the completion."""

T = TypeVar("T")
Role = Literal["trajectory", "trial", "job"]

_ATIF = re.compile(rb'"schema_version"\s*:\s*"ATIF-')
_PACKED = ("", ".gz", ".zst")
_TRIAL_KEYS = {"task_name", "task", "trials_dir"}
_JOB_KEYS = {"n_total_trials", "n_attempts", "jobs_dir", "job_name", "agents"}
_STEP_KEYS = {("agent",), ("steps", "step_id"), ("steps", "source")}


class Metrics(Struct):
    """The usage of one step. The prompt includes the cache reads, and the completion includes the reasoning."""

    prompt_tokens: Count | None = None
    completion_tokens: Count | None = None
    cached_tokens: Count | None = None
    cost_usd: Amount | None = None
    extra: dict[str, Any] | None = None

    def usage(self, model: str, apart: Apart) -> Metered:
        """ATIF has fields for three counts, and each of Harbor's converters has names of its own for the others."""
        own = {"prompt": self.prompt_tokens, "completion": self.completion_tokens, "cached": self.cached_tokens}
        others = {key: value for key, value in (self.extra or {}).items() if _OF_USAGE.match(key)}
        return metered(own | others, model, apart)


class ToolCall(Struct):
    """A tool call. Its ID may be empty."""

    tool_call_id: str | None = None
    function_name: str | None = None
    arguments: Raw = NOTHING


class SubagentReference(Struct):
    """Names a trajectory in the same file by its ID, or another file by its path."""

    trajectory_id: str | None = None
    trajectory_path: str | None = None
    session_id: str | None = None


class Extra(Struct):
    """What Harbor's converter for Claude Code adds to a step or to a tool's result."""

    is_sidechain: Any = None
    tool_result_is_error: Any = None


class ToolResult(Struct):
    """What a tool call or the harness gave back."""

    source_call_id: str | None = None
    content: Raw = NOTHING
    subagent_trajectory_ref: list[SubagentReference] | None = None
    extra: Extra | None = None


class Observation(Struct):
    """The results that follow a step."""

    results: list[ToolResult] | None = None


class Step(Struct):
    """A message of the system, the user or the agent."""

    source: str | None = None
    timestamp: str | float | None = None
    model_name: str | None = None
    message: Raw = NOTHING
    tool_calls: list[ToolCall] | None = None
    observation: Observation | None = None
    metrics: Metrics | None = None
    is_copied_context: bool | None = None
    llm_call_count: Count | None = None
    extra: Extra | None = None

    @property
    def results(self) -> list[ToolResult]:
        """The results of its observation, if it has one."""
        return (self.observation and self.observation.results) or []

    @property
    def references(self) -> list[SubagentReference]:
        """The subagents that it started."""
        return [reference for result in self.results for reference in result.subagent_trajectory_ref or ()]

    def text(self) -> str:
        """Its message, without images or sound."""
        return text_of(value_of(self.message))

    def prompt(self) -> str:
        """Its message, unless that is context which Codex put in the user's name."""
        text = self.text()
        return "" if text.lstrip().startswith(CODEX_CONTEXT) else text

    def has_failed(self, call: ToolCall) -> bool:
        """Whether this tool call is marked as an error."""
        own = [result.extra for result in self.results if result.source_call_id == call.tool_call_id]
        if len(self.tool_calls or ()) == 1:
            own.append(self.extra)
        return any(extra and extra.tool_result_is_error is True for extra in own)


class Totals(Struct):
    """The usage of a whole run. The input includes the cache reads."""

    n_input_tokens: Amount | None = None
    n_cache_tokens: Amount | None = None
    n_output_tokens: Amount | None = None
    cost_usd: Amount | None = None
    model_usage: "dict[str, Totals] | None" = None

    @property
    def tokens(self) -> int:
        """Input and output together."""
        return int((self.n_input_tokens or 0) + (self.n_output_tokens or 0))


class FinalMetrics(Struct):
    """A trajectory's totals. They may include those of earlier files and of subagents."""

    total_prompt_tokens: Amount | None = None
    total_cached_tokens: Amount | None = None
    total_completion_tokens: Amount | None = None
    total_cost_usd: Amount | None = None


class Agent(Struct):
    """The agent of a trajectory."""

    name: str | None = None
    model_name: str | None = None


class Trajectory(Struct):
    """One ATIF document."""

    steps: list[Step]
    session_id: str | None = None
    trajectory_id: str | None = None
    agent: Agent = field(default_factory=Agent)
    final_metrics: FinalMetrics | None = None
    continued_trajectory_ref: str | None = None
    subagent_trajectories: "list[Trajectory] | None" = None

    @property
    def totals(self) -> Totals:
        """Its final metrics, in the form of a trial's."""
        final = self.final_metrics or FinalMetrics()
        return Totals(
            final.total_prompt_tokens, final.total_cached_tokens, final.total_completion_tokens, final.total_cost_usd
        )


class Timing(Struct):
    """When a phase of a trial began."""

    started_at: str | None = None


class Failure(Struct):
    """An exception, without its text."""

    exception_type: str | None = None


class Verdict(Struct):
    """The verifier's scores by name."""

    rewards: dict[str, float | bool | None] | None = None


class Phase(Struct, kw_only=True):
    """One run of the agent: a whole trial, or one step of a task that has several."""

    step_name: str | None = None
    agent_result: Totals | None = None
    agent_execution: Timing | None = None
    verifier_result: Verdict | None = None
    exception_info: Failure | None = None


class Named(Struct):
    """A model, a task or whatever else is known by its name."""

    name: str | None = None


class AgentInfo(Struct):
    """The agent as it described itself."""

    name: str | None = None
    version: str | None = None
    model_info: Named | None = None


class AgentConfig(Struct):
    """The agent as it was configured."""

    name: str | None = None
    model_name: str | None = None
    kwargs: Any = None
    skills: Any = None
    mcp_servers: Any = None


class SourceTrial(Struct):
    """The trial whose work a regrade judged again."""

    trial_id: str | None = None
    path: str | None = None


class TrialConfig(Struct):
    """A trial's `config.json`, which its result repeats."""

    agent: AgentConfig = field(default_factory=AgentConfig)
    source_trial: SourceTrial | None = None


class TrialResult(Phase, kw_only=True):
    """A trial's `result.json`."""

    trial_name: str
    task_name: str
    id: str | None = None
    source: str | None = None
    task_checksum: str | None = None
    config: TrialConfig = field(default_factory=TrialConfig)
    agent_info: AgentInfo = field(default_factory=AgentInfo)
    started_at: str | None = None
    step_results: list[Phase] | None = None
    reward_valid: bool | None = None

    @property
    def model(self) -> str:
        """The model's name without its provider, or else as it was configured."""
        info = self.agent_info.model_info
        return (info and info.name) or self.config.agent.model_name or ""

    @property
    def arm(self) -> str:
        """`AGENT/MODEL`, or the agent alone if it has no model."""
        agent = self.agent_info.name or self.config.agent.name or "agent"
        return f"{agent}/{self.model}" if self.model else agent

    @property
    def error(self) -> str:
        """The type of the first exception, if there was one."""
        failures = (phase.exception_info for phase in (self, *(self.step_results or ())))
        return next((failure.exception_type or "error" for failure in failures if failure), "")

    @property
    def rewards(self) -> dict[str, float]:
        """The scores, whether or not Harbor holds them valid."""
        given = (self.verifier_result and self.verifier_result.rewards) or {}
        return {name: float(score) for name, score in given.items() if score is not None}


class JobStats(Struct):
    """A job's counts."""

    n_retries: Amount | None = None


class Job(Struct):
    """A job's `result.json`, or its `config.json`."""

    n_total_trials: Amount | None = None
    n_attempts: Amount | None = None
    stats: JobStats | None = None


class Folder(NamedTuple):
    """A trial's folder or one below it, and its name in a message."""

    path: Path
    name: str


def role_of(head: bytes) -> Role | None:
    """What a file that starts with these bytes is. They may end anywhere."""
    text = opening_text(head).lstrip().encode()
    if not text.startswith(b"{"):
        return None
    is_marked = _ATIF.search(text)
    keys: set[tuple[str, ...]] = set()
    for key in key_paths(text, 2):
        keys.add(key)
        if (is_marked and key == ("schema_version",)) or keys >= _STEP_KEYS:
            return "trajectory"
    outer = {key[0] for key in keys}
    if "trial_name" in outer and outer & _TRIAL_KEYS:
        return "trial"
    return "job" if outer & _JOB_KEYS else None


def stored(path: Path) -> Path | None:
    """The regular file at this path, which may have been compressed since."""
    candidates = (f"{path}{suffix}" for suffix in _PACKED)
    return next(map(Path, filter(os.path.isfile, candidates)), None)


def load(path: Path, name: str, kind: type[T], options: ReadOptions) -> T:
    """The file's record. Raises `EvidenceError`."""
    data = read_bytes(path, options.max_input_bytes, name)
    return decode(bytes(as_utf8(data, options.encoding_of(path, True), name)), kind, name)
