"""Read LiteLLM's logs as a platform's export, and add what holds only for a proxy."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.families.spans.platforms.reading import Platform
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.content import Contents
from ae_adapters.reading.tasks import CACHE_HIT
from ae_adapters.reading.traces import Traces
from ae_adapters.sources.litellm.records import CACHE_HIT_MARK, recognises, records_in

_UNGROUPED = (
    "No task has a second answered call. If your agent makes several for one task, send them with the same "
    "x-litellm-trace-id header, or group them with --task-unit attribute:KEY."
)


def read(paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True) -> Traces:
    """The files and folders as one log. Without `detail` there are no arguments or edges. Raises `EvidenceError`."""
    traces = _platform().read(paths, options, progress, detail)
    _mark_cache_hits(traces)
    answered = Counter(event.task_id for event in traces.events if event.event_type == "model" and event.status == "ok")
    if options.task_unit is None and 1 < len(answered) == answered.total():
        traces.warnings.append(_UNGROUPED)
    return traces


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task. Raises `EvidenceError`."""
    return _platform().read_content(paths, options)


def _platform() -> Platform:
    return Platform(
        kind="litellm",
        name="LiteLLM",
        recognises=recognises,
        records=partial(records_in, homes={}),
        chosen_ids=True,
        calls_fix="Export the table LiteLLM_SpendLogs, /spend/logs/v2 or the logging payloads, and no daily sums.",
        usage_fix="Let the provider return its usage, or give LiteLLM a price for the model.",
        scores_fix="LiteLLM records no scores: label the tasks in outcomes.csv, and leave the flag out.",
        content_fix="Export the logging payloads, or set store_prompts_in_spend_logs and export the whole table.",
    )


def _mark_cache_hits(traces: Traces) -> None:
    """A hit is free under any rate card, and the application saw it under the ID of the response that it repeats."""
    for position, event in enumerate(traces.events):
        original, is_hit, _ = traces.response_ids.get(event.event_id, "").partition(CACHE_HIT_MARK)
        if is_hit:
            traces.response_ids[event.event_id] = original
            traces.events[position] = replace(event, name=CACHE_HIT, direct_cost_usd=0.0)
