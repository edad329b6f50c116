"""One body of evidence while it is reviewed: its decision, and what can be asked of it without reading it again."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.attribute_names import spelt_as
from ae_adapters.reading.spend.excess import among
from ae_adapters.reading.spend.periods import PERIODS
from ae_adapters.reading.spend.stated_costs import stated_by
from ae_adapters.reading.spend.usage import Usage
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.loading import locate
from ae_adapters.store.bundles.outcomes_file import own_column_names, read_outcomes_file
from ae_adapters.store.exports import read_export, read_rates, require_attributes
from ae_kernel import AssuranceCase, CheckSpec, ContractError, EvidenceBundle, EvidenceError
from ae_kernel.costing.costs import TaskCost
from ae_kernel.engine import judged, refused
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import RateCard
from agent_economics.decide.question import Question, with_change, with_segments
from agent_economics.errors import within_means
from agent_economics.inputs.breakdown import Breakdown
from agent_economics.inputs.evidence import EvidenceArguments, EvidenceInput
from agent_economics.reviewing.workplace import Workplace

if TYPE_CHECKING:
    from agent_economics.reviewing.stored_events import StoredEvents

MODEL = "model"
MOST_EVENTS_HELD = 1_000_000
"""Larger Parquet is decided in ranges. So many events take about 600 MiB."""


class Terms(Struct, frozen=True, kw_only=True):
    """How evidence is read and decided."""

    arguments: EvidenceArguments
    checks: Sequence[CheckSpec] | None
    question: Question
    workplace: Workplace


class Opened:
    """The constructor reads and decides. Evidence that cannot be used gives an INCOMPLETE `case`, and no `bundle`."""

    def __init__(self, path: Path, terms: Terms, by: tuple[str, ...]) -> None:
        self.path, self.terms, self.by = path, terms, by
        self.bundle: EvidenceBundle | None = None
        """For evidence that was decided in ranges, it holds only the settings."""
        self.stored: StoredEvents | None = None
        """The events of such evidence."""
        self.task_ids: list[str] = []
        self.case: AssuranceCase
        """That of `evaluate` but for its digest, which takes a while."""
        given = EvidenceInput(path, terms.arguments)
        self._files = Gather()(locate, path, given.parts)
        self.outcomes = self._files.outcomes if self._files else given.parts.get("outcomes")
        self._columns: list[str] = []
        if isinstance(self.outcomes, Path) and not self.outcomes.is_fifo():  # a pipe can be read only once
            self._columns = Gather()(own_column_names, self.outcomes, given.options) or []
        self._input = EvidenceInput(
            path, terms.arguments, self._segments_by(by).attributes, terms.question.breakdown.period
        )
        try:
            with within_means():
                self._plain = self._judged()
                self.case = self._asked()
        except (EvidenceError, ContractError) as error:
            self.case, self.bundle = refused(error, terms.checks), None

    @property
    def names(self) -> list[str]:
        """All that the evidence can be broken down by."""
        held = [name for name in (self.bundle.attributes if self.bundle else ()) if not spelt_as(name, self._columns)]
        of_calls = [MODEL] if self.stored is None else []
        return list(dict.fromkeys([*self._columns, *held, *of_calls, *PERIODS]))

    @property
    def names_of_tasks(self) -> list[str]:
        """Those of the `names` that make segments."""
        return list(self._segments_by(tuple(self.names)).names)

    def can_regroup(self, by: tuple[str, ...]) -> bool:
        """Whether these names need no new reading. A column that is named is read, and no longer warned of."""
        if self.bundle is None:
            return False
        wanted = set(self._segments_by(by).attributes)
        if self.outcomes is None:
            return wanted <= self.bundle.attributes.keys()
        return wanted == set(self._input.options.attributes)

    def regrouped(self, by: tuple[str, ...]) -> "Opened":
        """The same evidence by other names, for which `can_regroup` holds."""
        other = copy(self)
        other.by = by
        try:
            other.case = other._asked()
        except (EvidenceError, ContractError) as error:
            other.case, other.bundle = refused(error, self.terms.checks), None
        return other

    @within_means()
    def spend(self) -> tuple[Usage, list[set[str]]]:
        """The report of `usage --by`, by model if nothing is named, and each group's tasks. Raises `EvidenceError`."""
        from agent_economics.reviewing.spend import spend_of

        breakdown = replace(self.terms.question.breakdown, names=self.by or (MODEL,))
        return spend_of(*self._traces(), breakdown)

    @within_means()
    def with_events(self, task: TaskCost) -> TaskCost:
        """A task that was decided in ranges, with its events. Raises `EvidenceError`."""
        assert self.stored is not None
        return replace(task, events=self.stored.of([task.task_id])[task.task_id])

    def _segments_by(self, by: tuple[str, ...]) -> Breakdown:
        """A task may use several models, so that name makes segments only if the user has such a column."""
        names = tuple(name for name in by if name != MODEL or spelt_as(MODEL, self._columns))
        return replace(self.terms.question.breakdown, names=names)

    def _judged(self) -> AssuranceCase:
        """A team's own checks need every event at hand, however many there are."""
        given, checks = self._input, self.terms.checks
        if checks is None and (files := given.parquet_files()):
            from agent_economics.decide.ranges.costing import outlined
            from agent_economics.reviewing.stored_events import StoredEvents

            assert isinstance(files.traces, Path)
            stored = StoredEvents(files.traces, given.options)
            if stored.count > MOST_EVENTS_HELD:
                self.stored = stored
                found = outlined(files, given.options, given.assume, given.accept, self.terms.workplace.where())
                self.bundle, self.task_ids = found.bundle, [task.task_id for task in found.costed.tasks]
                return judged(found.bundle, None, costed=found.costed)
        self.bundle = given.load()
        self.task_ids = [task.task_id for task in self.bundle.tasks]
        return judged(self.bundle, checks)

    def _asked(self) -> AssuranceCase:
        assert self.bundle is not None
        case = with_segments(
            self._plain,
            self.bundle,
            replace(self.terms.question, breakdown=self._segments_by(self.by)),
            self.terms.checks,
        )
        return with_change(case, self.terms.question.previous, self._input.options)

    def _traces(self) -> tuple[Traces, RateCard | None]:
        if self.bundle is None:
            return self._traces_alone()
        events = list(self.bundle.events)
        attributes = {name: dict(values) for name, values in self.bundle.attributes.items()}
        source_id = self.bundle.provenance.source_id
        traces = Traces(source_id=source_id, events=events, stated_costs=stated_by(events), attributes=attributes)
        traces.excess = among(self.bundle.provenance.excess, events)
        return traces, self.bundle.rates

    def _traces_alone(self) -> tuple[Traces, RateCard | None]:
        """Spend needs no label and no policy, so it can be shown of evidence that cannot be decided yet."""
        options = self._input.options
        traces = read_export([self.path], options, detail=False)
        if self.outcomes and options.attributes:
            traces.attributes |= read_outcomes_file(self.outcomes, options).attributes
        require_attributes(traces, options.attributes, "--by", self.names)
        rates = self._files.rates if self._files else None
        return traces, read_rates(rates, options) if rates else traces.rates
