"""`init`: from a trace export to the five files of an evidence folder."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.bundles.loading import FILE_NAMES, SETTINGS, TRACE_NAMES
from ae_adapters.system.files import write_together
from ae_adapters.tracing.exports import read_export
from ae_adapters.tracing.readers import parts_of
from ae_adapters.tracing.traces import Traces
from ae_adapters.tracing.usage import Prices, Usage, summarise
from ae_adapters.workspace.merge_traces import grown, traces_json
from ae_adapters.workspace.outcome_sheet import OutcomeSheet, rewritten_by_spreadsheets
from ae_adapters.workspace.settings_templates import Draft, draft_baseline, draft_policy, draft_rates
from ae_cli.console.output import protect, say, warn, working
from ae_cli.inputs import EXPORTS, expecting, read_options
from ae_kernel import Baseline, EvidenceError, Policy
from ae_kernel.costing.pricing import PriceList
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.evidence.validation import conform_rates
from ae_kernel.phrases import counted, listed
from agent_economics import list_prices


class _Folder:
    """The four files that users type in. All are read before any is written."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        gather = Gather()
        sheet = gather(OutcomeSheet, path / FILE_NAMES["outcomes"], options)
        rates, baseline, policy = (gather(Draft, path / FILE_NAMES[p], options) for p in SETTINGS)
        if not (sheet and rates and baseline and policy):
            raise EvidenceError(gather.problems)
        self.sheet, self.rates, self.baseline, self.policy = sheet, rates, baseline, policy


def run(args: Namespace) -> int:
    """Write or update the folder, and say what is left to fill in."""
    options, target = read_options(args), _traces_file(args)
    protect(args.paths, target, *(args.out / name for name in FILE_NAMES.values()))
    folder = _Folder(args.out, options)
    with working("Reading") as progress:
        with expecting(args, args.paths, EXPORTS):
            source, _ = read_export(args.paths, options, progress, detail=True)
        parts = parts_of(source, "the export", options.retain_arguments)
        if parts.events.problems:
            raise EvidenceError(parts.events.problems)
        if not parts.events.rows:
            raise EvidenceError(
                code="empty-input", where=args.paths[0].name, problem="holds no call", fix="Export a finished run."
            )
        traces, notes = grown(target, parts, folder.sheet, options) if target else (source, [])
        added = len({event.task_id for event in traces.events}.difference(folder.sheet.values))
        priced = draft_rates(folder.rates, traces.events, list_prices.list_rate)
        usage = _fill(folder, traces, source)
        files = {target: traces_json(traces, parts)} if target else {}
        for file in (folder.sheet, folder.rates, folder.baseline, folder.policy):
            files |= file.changes()
        write_together(files.items(), keep_old=True)  # they hold what users typed, and a rerun completes them
    warn(*traces.warnings, *notes, *_sheet_notes(folder.sheet, source))
    say(f"Wrote {args.out}: {counted(usage.totals.tasks, 'task')} ({added:,} new), read by {usage.source}.")
    if priced:
        say("", f"List prices from {list_prices.NAME}, at each model's last call. Check them against your bill:")
        moved = " (it was different at the first call)"
        say(*(f"  {model} as {list_prices.matched_model(model)}{moved * priced[model]}" for model in priced))
    left = [f"  {line}" for line in _left_to_fill(folder, usage, _needed(usage, traces))]
    say("", *(["Left to fill in:", *left, ""] if left else []))
    say(f"Next: agent-economics evaluate {shlex.join([str(args.out), *_encoding_flag(folder.sheet, options)])}")
    return 0


def _encoding_flag(sheet: OutcomeSheet, options: ReadOptions) -> list[str]:
    encoding = options.encoding_of(sheet.path, True)
    return [] if encoding in (None, "utf-8-sig") else ["--encoding", f"{sheet.path.name}={encoding}"]


def _traces_file(args: Namespace) -> Path | None:
    """Where the events go; nowhere if the export is the folder's own traces file."""
    present = [args.out / name for name in TRACE_NAMES if (args.out / name).exists()]
    if present and [path.resolve() for path in args.paths] in ([args.out.resolve()], [present[0].resolve()]):
        return None
    target: Path = args.out / "traces.json"
    if others := [path.name for path in present if path != target]:
        fix = "Move it away, or choose another --out."
        raise EvidenceError(
            code="not-overwritten",
            where=others[0],
            problem="is in the folder already, and would clash with traces.json",
            fix=fix,
        )
    return target


def _fill(folder: _Folder, traces: Traces, source: Traces) -> Usage:
    card = conform_rates(folder.rates.content, folder.rates.path.name)
    usage = summarise(traces, Prices(name=folder.rates.path.name, cost_usd=PriceList(card).cost_usd))
    for task in sorted(usage.tasks, key=lambda task: (str(task.started_at), task.task_id)):
        helpers = {
            "started_utc": f"{task.started_at:%Y-%m-%d %H:%M:%S}" if task.started_at else None,
            "calls": task.model_calls + task.failed_model_calls + task.tool_calls,
            "known_cost_usd": round(task.known_cost_usd, 6) or (None if task.unknown_cost_events else 0),
        }
        folder.sheet.set(task.task_id, helpers)
        if task.task_id in source.starts:
            folder.sheet.set(task.task_id, {"begins_at": source.starts[task.task_id]})
        if task.task_id in source.labels and folder.sheet.values[task.task_id].get("acceptable") is None:
            folder.sheet.set(task.task_id, {"acceptable": source.labels[task.task_id]})
    draft_baseline(folder.baseline)
    draft_policy(folder.policy, list(_needed(usage, traces)))
    return usage


def _sheet_notes(sheet: OutcomeSheet, source: Traces) -> Iterator[str]:
    rows = sheet.values
    if other := [task for task, label in source.labels.items() if task in rows and rows[task]["acceptable"] != label]:
        yield (
            f"The evaluation disagrees with the label of {counted(len(other), 'task')} ({listed(other)}), which stays. "
            "To take the evaluation's, clear the cell and run init again."
        )
    if fragile := list(filter(rewritten_by_spreadsheets, rows)):
        yield (
            f"A spreadsheet may turn {counted(len(fragile), 'task ID')} into numbers or dates ({listed(fragile)}). "
            "Import outcomes.csv with the column task_id as text."
        )


def _needed(usage: Usage, traces: Traces) -> dict[str, str]:
    """The assumptions without which no decision can be made, and why."""
    needed = {}
    if usage.gaps or "" in usage.unpriced:
        needed["unknown_event_cost_usd"] = "what an event of unknown cost is taken to cost (usage lists them)"
    if partial := usage.totals.partial_calls:
        needed["missing_output_tokens"] = (
            f"tokens to add to each of {counted(partial, 'call')} with a placeholder count"
        )
    if any(event.unknown_calls for event in traces.events):
        needed["calls"] = "how many calls a total stands for, where the source lists none"
    return needed


def _left_to_fill(folder: _Folder, usage: Usage, needed: dict[str, str]) -> Iterator[str]:
    assume, rows = folder.policy.content.get("assume"), folder.sheet.values
    stated = {field for field, value in assume.items() if value is not None} if isinstance(assume, dict) else set()
    if unlabelled := sum(row.get("acceptable") is None for row in rows.values()):
        yield f"outcomes.csv: acceptable (true or false), for {counted(unlabelled, 'task')}"
    if blank := [f for f in OUTCOME_NUMBERS if f not in stated and any(row.get(f) is None for row in rows.values())]:
        yield f"outcomes.csv: {', '.join(blank)}; or each once, under assume in policy.json"
    if strays := sorted(rows.keys() - {task.task_id for task in usage.tasks}):
        yield f"outcomes.csv: correct or delete {counted(len(strays), 'row')} without events ({listed(strays)})"
    if models := [model for model in usage.unpriced if model]:
        yield f"rates.json: the prices of {listed(models)}"
    if usage.unpriced_tools:
        yield f"rates.json: per_call_usd under tool:* (0 if free), or under tool:NAME, for {listed(usage.unpriced_tools)}"
    for draft, kind in ((folder.baseline, Baseline), (folder.policy, Policy)):
        if blanks := draft.blanks(kind):
            yield f"{draft.path.name}: {', '.join(blanks)}"
    yield from (f"policy.json: assume.{field}, {why}" for field, why in needed.items() if field not in stated)
