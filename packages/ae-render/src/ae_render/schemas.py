"""JSON Schemas of the files and reports, from the structs that read and write them."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, defstruct
from msgspec.structs import fields

from ae_adapters.reading.spend.usage import Usage
from ae_adapters.store.studies.task_manifest import TaskManifest
from ae_frontier.from_results.status import StudyStatus
from ae_frontier.planning.plan import Plan
from ae_frontier.planning.power import Sizes
from ae_kernel import Baseline, ModelRate, Outcome, Policy, TaskIdentity, ToolRate, TraceEvent
from ae_kernel.costing.metrics import Metrics
from ae_kernel.evidence.records import Excess, Provenance, Record
from ae_render.decision.json_report import DecisionReport
from ae_render.frontier.json_report import FrontierReport

_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_RATES = {
    "patternProperties": {"^tool:": {"$ref": "#/$defs/ToolRate"}},
    "additionalProperties": {"$ref": "#/$defs/ModelRate"},
}
_Rates = Annotated[dict[str, Any], Meta(description="Prices by model, tool:NAME or tool:*.", extra_json_schema=_RATES)]


def _variant(kind: type[Struct], name: str, retype: Callable[[Any], Any], **settings: Any) -> Any:
    """The struct with other types for its fields."""
    members = [(f.name, retype(f)) if f.required else (f.name, retype(f), msgspec.UNSET) for f in fields(kind)]
    return defstruct(name, members, kw_only=True, namespace={"__doc__": kind.__doc__}, **settings)


_Event = _variant(TraceEvent, "Event", lambda f: f.type if f.required else f.type | None, forbid_unknown_fields=True)
_Excess = _variant(Excess, "Excess", lambda f: _Event if f.name == "call" else f.type, forbid_unknown_fields=True)
_Provenance = defstruct(
    "Provenance",
    [("excess", list[_Excess] | None, None)],  # type: ignore[valid-type]
    bases=(Provenance,),
    kw_only=True,
    namespace={"__doc__": Provenance.__doc__},
)
_Metrics = _variant(Metrics, "MetricsOrNulls", lambda f: f.type | None)
_Report = _variant(DecisionReport, "DecisionReport", lambda f: _Metrics if f.name == "metrics" else f.type)


class Bundle(Record, frozen=True, kw_only=True):
    """Evidence as one file. A traces.json leaves out outcomes, rates, baseline and policy."""

    schema_version: Literal[1] = 1
    events: list[_Event]  # type: ignore[valid-type]
    outcomes: list[Outcome] | None = None
    rates: _Rates | None = None
    baseline: Baseline | None = None
    policy: Policy | None = None
    dependency_edges: list[tuple[str, str]] | None = None
    task_manifest: list[TaskIdentity] | None = None
    attributes: dict[str, dict[str, str]] | None = None
    provenance: _Provenance | None = None  # type: ignore[valid-type]
    arm: Any = None
    conversion: Any = None


_KINDS: dict[str, Any] = {
    "bundle": Bundle,
    "rates": _Rates,
    "baseline": Baseline,
    "policy": Policy,
    "plan": Plan,
    "task-manifest": TaskManifest,
    "report": _Report,
    "frontier-report": FrontierReport,
    "usage-report": Usage,
    "power-report": Sizes,
    "status-report": StudyStatus,
}
NAMES = tuple(_KINDS)


def schema_of(name: str) -> dict[str, Any]:
    """The schema of one of `NAMES`, with its own keys at the top."""
    kinds = [_KINDS[name]]
    if name in ("bundle", "rates"):
        kinds += [ModelRate, ToolRate]  # a rate card refers to them only by name
    (root, *_), definitions = msgspec.json.schema_components(kinds)
    if "$ref" in root:
        root = definitions.pop(root["$ref"].rpartition("/")[2])
    return {"$schema": _DIALECT, **root, **({"$defs": definitions} if definitions else {})}
