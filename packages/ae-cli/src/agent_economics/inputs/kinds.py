"""What a path holds, so that a sound file in the wrong place is named as such. Its reader would advise mending it."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.families.attempts.decoding import first_keys
from ae_adapters.io.files import is_archive, read_head
from ae_adapters.io.formats.cells import bare
from ae_adapters.store import results
from ae_adapters.store.bundles.csv_source import OUTCOMES
from ae_adapters.store.bundles.loading import holds_evidence, looks_like_json
from ae_adapters.store.results.recognition import folder_kind, header_of
from ae_adapters.store.studies.study_files import PLAN_NAME
from ae_kernel import Problem
from ae_kernel.errors import Gather

_PLAN = re.compile(rb'"(?:reference_arm|task_manifest_digest|experiment_id)"\s*:')
_REPORT = re.compile(rb'"renderer"\s*:\s*"renderer\.')
_BUNDLE = re.compile(rb'"(?:events|outcomes|rates|provenance)"\s*:')
_AS_ARMS = "To compare it with other runs, give them all to compare."
_PART = "Pass it as --{}, or give evaluate the folder with all five evidence files."
_ADVICE = {
    "evidence folder": ("an evidence folder", f"Run evaluate. {_AS_ARMS}"),
    "bundle": ("one agent's evidence", f"Run evaluate. {_AS_ARMS}"),
    "trace export": (
        "a trace export",
        "Run usage to see its cost, or init to make a folder that can be labelled, decided and compared.",
    ),
    "plan": ("a plan", "Run frontier."),
    "results": ("results of configurations", "Run compare, or plan to make a study of them."),
    "report": ("a report", "Give what it was made from. To check the report, run verify REPORT INPUT."),
    "outcomes": ("outcomes", _PART.format("outcomes")),
    "rates": ("a rate card", _PART.format("rates")),
    "baseline": ("a baseline", _PART.format("baseline")),
    "policy": ("a policy", _PART.format("policy")),
    "archive": ("an archive", "Unpack it, and give the folder."),
}
_BOTH = {"results", "trace export"}
_KEYS = {
    "renderer": "report",
    "events": "bundle",
    "max_calls_per_task": "policy",
    "cost_per_attempt_usd": "baseline",
}


def kind_of(path: Path) -> str | None:
    """`evidence folder`, `bundle`, `plan` or `results`, by a look at the start of a file."""
    if os.path.isdir(path):  # noqa: PTH112 (the method raises for a folder that may not be read)
        if kind_of(path / PLAN_NAME) == "plan":
            return "plan"
        return "evidence folder" if holds_evidence(path) else None
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    if results.recognises(path):
        return "results"
    head = Gather()(read_head, path, 1 << 16) or b""
    if ".json" not in path.name.lower() or _REPORT.search(head[:200]):
        return None
    if _PLAN.search(head) and b'"arms"' in head:
        return "plan"
    return "bundle" if _BUNDLE.search(head) else None


def misplaced(path: Path, takes: Sequence[str]) -> Problem | None:
    """The refusal of a path that is plainly of a kind other than these, the first of which names what is wanted."""
    kind = Gather()(_identified, path)
    if kind is None or kind in takes:
        return None
    if kind in _BOTH and not _BOTH.isdisjoint(takes) and Gather()(folder_kind, path, None) is not None:
        return None  # a Harbor job is a trace export, and results too
    (held, fix), (wanted, _) = _ADVICE[kind], _ADVICE[takes[0]]
    verb = "is" if kind in ("evidence folder", "archive") else "holds"
    return Problem(code="wrong-kind", where=path.resolve().name, problem=f"{verb} {held}, not {wanted}", fix=fix)


def _identified(path: Path) -> str | None:
    from ae_adapters.reading.driver import holds_export

    if (kind := kind_of(path)) not in (None, "bundle"):  # any JSON file that mentions events passes for a bundle
        return kind
    if is_archive(path):
        return "archive"
    if holds_export([path], ReadOptions()):
        return "trace export"
    if not os.path.isfile(path):  # noqa: PTH113 (the method raises for a folder that may not be read)
        return None
    head = read_head(path, 1 << 16)
    if not looks_like_json(head):
        columns = set(map(bare, header_of(head)))
        return (
            "outcomes" if columns.issuperset(map(bare, OUTCOMES.required)) and bare("event_id") not in columns else None
        )
    keys = first_keys(head)
    if kind := next((_KEYS[key] for key in _KEYS if key in keys), None):
        return kind
    return "rates" if b'_per_million_usd"' in head and keys.isdisjoint(("rates", "schema_version")) else None
