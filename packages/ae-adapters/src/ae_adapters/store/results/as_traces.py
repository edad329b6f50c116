"""The attempts of Inspect AI and promptfoo logs as tasks, so that a single log can be costed."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, as_stated
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.merging import MIXED
from ae_adapters.reading.spend.stated_costs import stated_by
from ae_adapters.reading.traces import Traces
from ae_adapters.store.results.reading import read_results
from ae_adapters.store.results.recognition import entries_of, kind_of_file

_LOGS = ("inspect-ai", "promptfoo")


def read_logs(paths: Sequence[Path], options: ReadOptions) -> Traces | None:
    """`None` unless each path is a log or a folder with one. Only `--evaluation` gives labels. Raises `EvidenceError`."""
    if options.kind not in _LOGS and (options.kind is not None or not all(map(_holds_log, paths))):
        return None
    is_labelled = options.evaluation is not None or options.threshold is not None
    arms = read_results(paths, replace(options, spend_only=not is_labelled))
    sources = sorted({results.source_id for results in arms.values()})
    traces = Traces(source_id=sources[0] if len(sources) == 1 else MIXED, events=[])
    collector = Collector(options.attributes, sources[0].removeprefix("source."))
    for arm, results in arms.items():
        prefix = f"{arm}/" if len(arms) > 1 else ""
        _add(traces, results, prefix)
        for attempt in results.attempts:
            task_id = prefix + attempt.outcome.task_id
            collector.add_keyed(task_id, {"arm": arm})
            for name, value in collector.values_of(task_id).items():
                traces.attributes.setdefault(name, {})[task_id] = value
            if is_labelled:
                traces.labels[task_id] = bool(attempt.outcome.acceptable)
    traces.stated_costs = stated_by(traces.events)
    traces.attribute_names = collector.offered()
    return traces


def _holds_log(path: Path) -> bool:
    return any(kind_of_file(file) in _LOGS for file in (entries_of(path) if path.is_dir() else [path]))


def _add(traces: Traces, results: ArmResults, prefix: str) -> None:
    traces.warnings += [warning for warning in results.warnings if warning not in traces.warnings]
    task_ids = tuple(prefix + attempt.outcome.task_id for attempt in results.attempts)
    traces.doubts += [replace(doubt, task_ids=task_ids) for doubt in results.doubts]
    traces.estimates += [replace(each, doubt=replace(each.doubt, task_ids=task_ids)) for each in results.estimates]
    for attempt in results.attempts:
        task_id = prefix + attempt.outcome.task_id
        traces.starts[task_id] = attempt.where
        traces.events += [
            replace(
                as_stated(event, results.cost_rank),
                task_id=task_id,
                event_id=prefix + event.event_id,
                timestamp=attempt.ran_at,
            )
            for event in attempt.events
        ]
        for event in attempt.events:
            for gap in (gap for gap in results.gaps if event.event_type == "gap" and event.name in gap.problem):
                own = replace(gap, where=attempt.where, problem=event.name, task_ids=(task_id,))
                traces.gaps[prefix + event.event_id] = own
    if any(attempt.identity.trial is not None for attempt in results.attempts) or prefix:
        traces.identities.extend(
            replace(attempt.identity, task_id=prefix + attempt.identity.task_id) for attempt in results.attempts
        )
