"""`init`: from a trace export to the five files of an evidence folder."""

import shlex
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.bundles.loading import FILE_NAMES, TRACE_NAMES
from ae_adapters.bundles.parts import Parts
from ae_adapters.system.files import write_together
from ae_adapters.system.memory import Readable
from ae_adapters.tracing.exports import read_export
from ae_adapters.tracing.readers import parts_of
from ae_adapters.tracing.stated_costs import disagreement
from ae_adapters.tracing.traces import Progress, Traces, no_progress
from ae_adapters.tracing.usage import Prices, summarise
from ae_adapters.workspace.merge_traces import grown, traces_json
from ae_adapters.workspace.repetition import repetition_threshold, with_changes_marked
from ae_adapters.workspace.settings_templates import draft_baseline, draft_policy, draft_rates
from ae_kernel import EvidenceError
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.validation import conform_rates
from ae_kernel.phrases import counted
from agent_economics import list_prices
from agent_economics.errors import within_means
from agent_economics.inputs.expecting import EXPORTS, expecting
from agent_economics.inputs.files import PathName, Table, paths_among, protect, tables_of
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.results import Written
from agent_economics.workspace.folder import TypedFiles, needed_assumptions


class _Facts(Struct, kw_only=True):
    source: str
    tasks: int
    new_tasks: int
    list_prices: dict[str, str | None]
    """The listed model that each newly priced name was taken for."""
    left_to_fill: list[str]


@within_means()
def init(paths: Table, *, out: PathName, progress: Progress = no_progress, **reading: Unpack[Reading]) -> Written:
    """Write or update an evidence folder from trace exports, and say what is left to fill in.

    A rerun keeps what was typed. Raises `UsageError` and `EvidenceError`, and has then changed nothing.
    """
    options = read_options(reading)
    folder = Path(out)
    exports = tables_of(paths, "traces")
    traces_file = _traces_file(folder, exports)
    protect(exports, [traces_file, *(folder / name for name in FILE_NAMES.values())])
    typed = TypedFiles(folder, options)

    # 1. Read the export, and join it with the traces that the folder holds.
    export, hosts, parts = _read(exports, typed.rates.content, options, progress)
    traces, merge_notes = export, list[str]()
    if traces_file:
        traces, merge_notes = grown(traces_file, parts, typed.sheet, options, typed.confirmed_by(export))
    new_tasks = {event.task_id for event in traces.events}.difference(typed.sheet.values)

    # 2. Add what the four typed files lack.
    priced = draft_rates(
        typed.rates, traces.events, lambda model, when: list_prices.list_rate(model, when, hosts.get(model, ""))
    )
    card = conform_rates(typed.rates.content, typed.rates.path.name)
    usage = summarise(traces, Prices(name=typed.rates.path.name, cost_usd=PriceList(card).cost_usd))
    needed = needed_assumptions(usage, traces)
    typed.add_rows(usage, export)
    draft_baseline(typed.baseline)
    draft_policy(typed.policy, list(needed), repetition_threshold(export))

    # 3. Write. The old files hold what users typed, so none is removed first, and a rerun completes them.
    files = {traces_file: traces_json(traces, parts)} if traces_file else {}
    write_together((files | typed.changes()).items(), keep_old=True)

    facts = _Facts(
        source=usage.source,
        tasks=usage.totals.tasks,
        new_tasks=len(new_tasks),
        list_prices={model: list_prices.matched_model(model, hosts.get(model, "")) for model in priced},
        left_to_fill=list(typed.left_to_fill(usage, needed)),
    )
    stated_notes = disagreement(export, PriceList(card).cost_usd)
    lines = _lines(folder, facts, priced, options)
    return Written(facts, lines, [*traces.warnings, *stated_notes, *merge_notes, *typed.warnings(export)])


def _traces_file(folder: Path, exports: Sequence[Readable]) -> Path | None:
    """Where the events go; nowhere if the export is the folder's own traces file."""
    present = [folder / name for name in TRACE_NAMES if (folder / name).exists()]
    given = [path.resolve() for path in paths_among(exports)]
    if present and given in ([folder.resolve()], [present[0].resolve()]):
        return None
    target = folder / "traces.json"
    for file in present:
        if file != target:
            problem = "is in the folder already, and would clash with traces.json"
            fix = "Move it away, or choose another --out."
            raise EvidenceError(code="not-overwritten", where=file.name, problem=problem, fix=fix)
    return target


def _read(
    exports: Sequence[Readable], card: Container[str], options: ReadOptions, progress: Progress
) -> tuple[Traces, list_prices.Hosts, Parts]:
    with expecting(exports, EXPORTS):
        export, _ = read_export(exports, options, progress, detail=True)
    export, hosts = list_prices.split_by_host(export, card)
    parts = parts_of(with_changes_marked(export), "the export", options.retain_arguments)
    if parts.events.problems:
        raise EvidenceError(parts.events.problems)
    if not parts.events.rows:
        fix = "Export a finished run."
        raise EvidenceError(code="empty-input", where=exports[0].name, problem="holds no call", fix=fix)
    return export, hosts, parts


def _lines(folder: Path, facts: _Facts, price_moved: Mapping[str, bool], options: ReadOptions) -> list[str]:
    lines = [f"Wrote {folder}: {counted(facts.tasks, 'task')} ({facts.new_tasks:,} new), read by {facts.source}."]
    if facts.list_prices:
        lines += ["", f"List prices from {list_prices.NAME}, at each model's last call. Check them against your bill:"]
    for model, matched in facts.list_prices.items():
        remark = " (it was different at the first call)" if price_moved[model] else ""
        lines.append(f"  {model} as {matched}{remark}")
    if facts.left_to_fill:
        lines += ["", "Left to fill in:", *(f"  {line}" for line in facts.left_to_fill)]
    words = [str(folder), *_encoding_flag(folder / FILE_NAMES["outcomes"], options)]
    return [*lines, "", f"Next: agent-economics evaluate {shlex.join(words)}"]


def _encoding_flag(sheet: Path, options: ReadOptions) -> list[str]:
    encoding = options.encoding_of(sheet, True)
    return [] if encoding in (None, "utf-8-sig") else ["--encoding", f"{sheet.name}={encoding}"]
