"""The four files of an evidence folder that users type in, and what is left to fill in there."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import fields

from ae_adapters import ReadOptions
from ae_adapters.io.folders import exists
from ae_adapters.io.writing import write_together
from ae_adapters.reading.attribute_names import ANY_KEY, OFFERED, spelt_as
from ae_adapters.reading.attributes import holds_content
from ae_adapters.reading.spend.usage import Usage
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.loading import FILE_NAMES, SETTINGS
from ae_adapters.store.labels.merging import Importer
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet, rewritten_by_spreadsheets
from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel import Baseline, EvidenceError, Policy, Sampling, TraceEvent
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed, quoted
from agent_economics.traces.workspace.lock import locked


class TypedFiles:
    """All four are read before any is written. Raises `EvidenceError` if one cannot be read."""

    def __init__(self, folder: Path, options: ReadOptions) -> None:
        gather = Gather()
        sheet = gather(OutcomeSheet, folder / FILE_NAMES["outcomes"], options)
        rates, baseline, policy = (gather(Draft, folder / FILE_NAMES[part], options) for part in SETTINGS)
        if not (sheet and rates and baseline and policy):
            raise EvidenceError(gather.problems)
        self.sheet, self.rates, self.baseline, self.policy = sheet, rates, baseline, policy
        self.importer = Importer(sheet, options)

    @property
    def is_sampled(self) -> bool:
        """Whether the policy decides from a sample."""
        return self.policy.content.get("sampling") is not None

    @property
    def is_policy_blank(self) -> bool:
        """Whether none of the limits that a policy requires is filled in."""
        return len(self.policy.blanks(Policy)) == sum(field.required for field in fields(Policy))

    def unlabelled(self) -> int:
        """How many rows lack a label."""
        return sum(map(self.sheet.lacks_label, self.sheet.values))

    def add_rows(self, usage: Usage) -> None:
        """Give each task a row, with what helps to label it."""
        for task in sorted(usage.tasks, key=lambda task: (str(task.started_at), task.task_id)):
            cost_usd = round(task.known_cost_usd, 6)
            helpers = {
                "started_utc": f"{task.started_at:%Y-%m-%d %H:%M:%S}" if task.started_at else None,
                "calls": task.model_calls + task.failed_model_calls + task.tool_calls,
                "known_cost_usd": cost_usd or (None if task.unknown_cost_events else 0),
            }
            self.sheet.set(task.task_id, helpers | {"begins_at": task.begins_at} if task.begins_at else helpers)

    def keyed_columns(self) -> list[str]:
        """The columns `attribute:KEY`. Each names its key, so a rerun fills it without the flag."""
        headers = (header for header in self.sheet.own_headers if header.startswith(ANY_KEY))
        return [header for header in headers if not holds_content(header.removeprefix(ANY_KEY))]

    def add_attributes(self, export: Traces, named: Sequence[str], has_new_tasks: bool) -> list[str]:
        """Fill the blanks in the columns of the export's attributes. Returns warnings."""
        warnings = [
            f"The column {header} is blank for the new tasks. To fill it, run init again with --attribute {header}."
            for header in self.sheet.own_headers
            if has_new_tasks and header in OFFERED and spelt_as(header, named) is None
        ]
        for name, values in export.attributes.items():
            with_row = {task: value for task, value in values.items() if task in self.sheet.values}
            if differing := self.sheet.fill_attribute(name, with_row):
                warnings.append(
                    f"The column {quoted(name)} keeps what it holds for {counted(len(differing), 'task')} "
                    f"({listed(differing)}). To take the export's value, clear the cell and run init again."
                )
        return warnings

    def save(self, traces: Mapping[Path, bytes] = {}, *, only_present: bool = False) -> None:
        """Write what has changed. Raises `EvidenceError`, and writes nothing, if someone else changed a file meanwhile.

        The files hold what users typed, so none is removed first. The traces go last: labels are marked as stale
        before their calls change, and after a kill a rerun finds the same difference again.
        """
        with locked(self.sheet.path.parent):
            settings = self.rates.changes() | self.baseline.changes() | self.policy.changes()
            files = [*settings.items(), *self.importer.changes(), *traces.items()]
            write_together(((path, data) for path, data in files if exists(path) or not only_present), keep_old=True)

    def warnings(self) -> Iterator[str]:
        """What could go wrong with the labels."""
        rows = self.sheet.values
        yield from self.importer.warnings
        if stale := list(filter(self.sheet.is_stale, rows)):
            yield (
                f"The calls of {counted(len(stale), 'labelled task')} have changed ({listed(stale)}). Label each again: "
                "until then, the decision cannot be SCALE."
            )
        fragile = list(filter(rewritten_by_spreadsheets, rows))
        if fragile:
            yield (
                f"A spreadsheet may turn {counted(len(fragile), 'task ID')} into numbers or dates ({listed(fragile)}). "
                "Import outcomes.csv with the column task_id as text."
            )

    def kept_values(self) -> Iterator[str]:
        """Warnings of the typed values that stay, although the answers give others."""
        for draft in (self.rates, self.baseline, self.policy):
            if draft.kept:
                yield f"{draft.path.name} keeps what was typed: {'; '.join(draft.kept)}. To have one derived, set it to null."

    def cap_warnings(self, usage: Usage) -> Iterator[str]:
        """A warning of a cap that fails whatever the labels say."""
        cap_usd = self.policy.number("max_trace_cost_per_task_usd")
        if cap_usd is None or self.policy.number("max_cap_breach_rate") is not None:
            return
        over = [task.task_id for task in usage.tasks if task.known_cost_usd > cap_usd]
        if over:
            yield (
                f"The calls of {counted(len(over), 'task')} ({listed(over)}) cost more than the cap of {usd(cap_usd)}, "
                "which rules out SCALE whatever the labels say. To allow a share of such tasks, run init with "
                "--limit max_cap_breach_rate=1%. To raise the cap, give --limit max_trace_cost_per_task_usd=NUMBER."
            )

    def left_to_fill(self, usage: Usage, needed: Mapping[str, str]) -> Iterator[str]:
        """One line for each thing that keeps the folder from a decision. The labels of a sample are not among them."""
        assumed = self._assumed()
        yield from self._left_in_sheet(usage, assumed)
        unpriced_models = [model for model in usage.unpriced if model]
        if unpriced_models:
            yield f"rates.json: the prices of {listed(unpriced_models)}"
        if usage.unpriced_tools:
            tools = listed(usage.unpriced_tools)
            yield f"rates.json: per_call_usd under tool:* (0 if free), or under tool:NAME, for {tools}"
        yield from self.blank_settings()
        for field, why in needed.items():
            if field not in assumed:
                yield f"policy.json: assume.{field}, {why}. Run init again with --assume {field}=NUMBER"

    def blank_settings(self) -> Iterator[str]:
        """One line for each of the baseline, the limits and the terms of a sample, if it has blanks."""
        for draft, kind in ((self.baseline, Baseline), (self.policy, Policy)):
            blanks = draft.blanks(kind)
            if blanks:
                yield f"{draft.path.name}: {', '.join(blanks)}"
        terms = self.policy.blanks(Sampling, under="sampling") if self.is_sampled else []
        if terms:
            yield f"policy.json: {', '.join(f'sampling.{key}' for key in terms)}"

    def _assumed(self) -> set[str]:
        return {field for field, value in self.policy.section("assume").items() if value is not None}

    def _left_in_sheet(self, usage: Usage, assumed: set[str]) -> Iterator[str]:
        rows = self.sheet.values
        unlabelled = self.unlabelled()
        if unlabelled and not self.is_sampled:
            yield f"outcomes.csv: acceptable (true or false), for {counted(unlabelled, 'task')}"
        unassumed = [field for field in OUTCOME_NUMBERS if field not in assumed]
        wanted = [row for task, row in rows.items() if not (self.is_sampled and self.sheet.lacks_label(task))]
        blank = [field for field in unassumed if any(row.get(field) is None for row in wanted)]
        if blank:
            yield f"outcomes.csv: {', '.join(blank)}; or each once, with init --assume FIELD=NUMBER"
        strays = sorted(rows.keys() - {task.task_id for task in usage.tasks})
        if strays:
            yield f"outcomes.csv: correct the ID or export the run of {counted(len(strays), 'row')} without events ({listed(strays)})"


def needed_assumptions(usage: Usage, events: Sequence[TraceEvent]) -> dict[str, str]:
    """The assumptions without which no decision can be made, and why."""
    needed = {}
    if usage.gaps or "" in usage.unpriced:
        needed["unknown_event_cost_usd"] = "what an event of unknown cost is taken to cost (usage lists them)"
    if usage.totals.partial_calls:
        calls = counted(usage.totals.partial_calls, "call")
        needed["missing_output_tokens"] = f"tokens to add to each of {calls} with a placeholder count"
    if any(event.unknown_calls for event in events):
        needed["calls"] = "how many calls a total stands for, where the source lists none"
    return needed
