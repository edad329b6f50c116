"""The evidence of one decision and the checks that it must pass, as a caller names them."""

import os
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, cast

from msgspec.structs import replace

from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.parquet_files import require_pyarrow
from ae_adapters.store.bundles.json_source import bundle_json
from ae_adapters.store.bundles.loading import (
    FILE_NAMES,
    SETTINGS,
    TRACE_NAMES,
    EvidenceFiles,
    has_export_flags,
    is_export,
    is_parquet_of_events,
    load_evidence,
    locate,
    traces_in,
)
from ae_kernel import CheckSpec, EvidenceBundle
from ae_kernel.errors import Gather
from ae_kernel.evidence.period import Period
from ae_kernel.evidence.records import DOUBT_CODES
from agent_economics.errors import UsageError
from agent_economics.inputs.expecting import EVIDENCE, expecting
from agent_economics.inputs.exports import as_files, export_of
from agent_economics.inputs.files import PathName, Settings, Table, paths_among, settings_of, table_of
from agent_economics.inputs.reading import Reading, read_options
from agent_economics.inputs.values import Assume, assumptions
from agent_economics.options import Option, names, path_option

Whole = PathName | EvidenceBundle
"""An evidence folder, a bundle's file, or a bundle."""
Input = Annotated[Whole | None, path_option("INPUT", "an evidence folder or a bundle", group="evidence")]
_LARGE_CSV_BYTES = 12 * 1024**2
_OF_ACCEPT = "accept the doubt that a report names with this code, once you have checked that the evidence is right"


def _doubt_code(code: str, flag: str) -> str:
    """Any other problem can only be mended."""
    if code not in DOUBT_CODES:
        raise UsageError(f"{flag}: {code!r} is not the code of a doubt. Those are {', '.join(DOUBT_CODES)}.")
    return code


def _part(name: str) -> Option:
    return path_option("FILE", f"the {name}, as {FILE_NAMES[name]}", group="evidence")


Accept = Annotated[str | Iterable[str] | None, Option("CODE", _OF_ACCEPT, _doubt_code, repeats=True)]


class EvidenceArguments(Reading, total=False):
    """Any part that is given replaces that part of the folder or the bundle."""

    bundle: Annotated[
        Whole | None, path_option("FILE", "a bundle, which is all the evidence in one JSON file", group="evidence")
    ]
    traces: Annotated[
        Table | None, path_option("FILE", "the events: traces.csv, traces.json or a trace export", group="evidence")
    ]
    outcomes: Annotated[Table | None, _part("outcomes")]
    rates: Annotated[Settings | None, _part("rates")]
    baseline: Annotated[Settings | None, _part("baseline")]
    policy: Annotated[Settings | None, _part("policy")]
    assume: Assume
    accept: Accept


class EvidenceInput:
    """Checks the arguments, and reads nothing until `load`. Raises `UsageError` if no evidence is named, or two."""

    def __init__(
        self,
        path: Whole | None,
        arguments: EvidenceArguments,
        attributes: Iterable[str] = (),
        period: Period = EvidenceBundle.period,
    ) -> None:
        rest = arguments.copy()
        bundle = rest.pop("bundle", None)
        self.assume = assumptions(rest.pop("assume", None))
        self.accept = names(rest.pop("accept", None))
        parts = {
            "traces": rest.pop("traces", None),
            "outcomes": rest.pop("outcomes", None),
            "rates": rest.pop("rates", None),
            "baseline": rest.pop("baseline", None),
            "policy": rest.pop("policy", None),
        }
        self.parts = {part: _as_path(given) for part, given in parts.items() if given is not None}
        self.options = replace(read_options(cast(Reading, rest)), attributes=tuple(attributes), period=period)
        if path is not None and bundle is not None:
            raise UsageError("give the evidence once, as INPUT or as --bundle.")
        self.whole = _as_path(bundle if path is None else path)
        if self.whole is None and "traces" not in self.parts:
            raise UsageError("name the evidence: a folder, a bundle, or --traces with the other four files.")
        if not isinstance(self.whole, Path | EvidenceBundle | None):
            raise UsageError("the evidence must be a folder or a bundle. Give a table of events as traces=.")

    @property
    def paths(self) -> list[Path]:
        """Every file that is or could be read as evidence."""
        named = paths_among([self.whole, *self.parts.values()])
        if not isinstance(self.whole, Path):
            return named
        folder = self.whole
        held = [*TRACE_NAMES, *FILE_NAMES.values(), "traces.parquet", "outcomes.parquet"]
        has_traces = "traces" in self.parts or any(os.path.exists(folder / name) for name in TRACE_NAMES)  # noqa: PTH110
        if not has_traces:
            held.append("bundle.json")
        return named + [folder / name for name in held]

    def load(self) -> EvidenceBundle:
        """The evidence, with the assumptions and the accepted doubts. Raises `EvidenceError` with every problem found."""
        is_whole = (
            isinstance(self.whole, EvidenceBundle) and not self.parts and self.whole.period == self.options.period
        )
        is_ready = is_whole and set(self.options.attributes) <= self.whole.attributes.keys()
        bundle: EvidenceBundle = self.whole if is_ready else self._read()
        bundle = bundle.accepting(*self.accept)
        return bundle.assuming(**self.assume) if self.assume else bundle

    def parquet_files(self) -> EvidenceFiles | None:
        """The files, if the traces are Parquet, and so can be worked on in ranges. Raises `EvidenceError`."""
        traces = self._traces_path()
        if traces is None or not is_parquet_of_events(traces, self.options):
            return None
        require_pyarrow(traces)
        return locate(self.whole, self._given())

    def streamable_files(self) -> EvidenceFiles | None:
        """The files, if the traces are a table of events that can be read a batch at a time. Raises `EvidenceError`."""
        traces = self._traces_path()
        if traces is not None and traces.name.endswith((".csv", ".csv.gz")) and not is_export(traces, self.options):
            return locate(self.whole, self._given())
        return self.parquet_files()

    def large_csv_files(self) -> EvidenceFiles | None:
        """The files, if the traces are CSV that processes decide sooner in ranges. Raises `EvidenceError`."""
        traces, options = self._traces_path(), self.options
        is_large = traces is not None and os.path.isfile(traces) and traces.stat().st_size >= _LARGE_CSV_BYTES  # noqa: PTH113
        is_plain = options.kind in (None, "csv") and not has_export_flags(options)
        return self.streamable_files() if is_large and is_plain and options.processes > 1 and _can_use_arrow() else None

    def _traces_path(self) -> Path | None:
        if isinstance(self.whole, EvidenceBundle):
            return None
        traces = self.parts.get("traces", self.whole)
        if "traces" not in self.parts and isinstance(traces, Path) and os.path.isdir(traces):  # noqa: PTH112
            traces = Gather()(traces_in, traces)
        return traces if isinstance(traces, Path) else None

    def _given(self) -> dict[str, Readable]:
        return {part: self._readable(part, value) for part, value in self.parts.items()}

    def _read(self) -> EvidenceBundle:
        given, whole = self._given(), self.whole
        if isinstance(whole, EvidenceBundle):
            whole = MemoryFile("the bundle", bundle_json(whole), ".json")
        settings = {part: given.get(part) for part in SETTINGS}
        with expecting([given.get("traces", whole)], EVIDENCE, settings):
            files = locate(whole, given)
            with as_files([files.traces], self.options) as ([traces], options):
                return load_evidence(replace(files, traces=traces), options, assume=self.assume)

    def _readable(self, part: str, given: Table) -> Readable:
        if part == "traces":
            return export_of(given, part, self.options)
        settings = settings_of(given, part) if part in SETTINGS else None
        return settings or table_of(given, part)


def _can_use_arrow() -> bool:
    """It reserves far more address space than it fills, so under a limit on that a file may fit only without it."""
    if sys.platform != "win32":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            return False
    return find_spec("pyarrow") is not None


def _as_path(given: Table) -> Table:
    return Path(given) if isinstance(given, str | os.PathLike) else given


Checks = Iterable[CheckSpec] | None


def checks_of(given: Checks) -> tuple[CheckSpec, ...] | None:
    """The caller's checks, to be read more than once. `None` leaves the choice to the policy."""
    return None if given is None else tuple(given)
