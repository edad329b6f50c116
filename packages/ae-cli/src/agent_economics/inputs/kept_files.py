"""The files that hold somebody's work, and that no output may replace. `files.protect_output` applies the rule."""

import os
from pathlib import Path

from ae_adapters import ReadOptions
from ae_adapters.io.files import read_head
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.parquet_files import IDENTITIES_NAME, is_parquet
from ae_adapters.io.writing import same_file
from ae_adapters.store.bundles.loading import FILE_NAMES, SETTINGS, TRACE_NAMES, holds_evidence
from ae_adapters.store.studies.study_files import PLAN_NAME
from ae_kernel.errors import Gather

_OF_PARQUET = ("traces.parquet", "outcomes.parquet", IDENTITIES_NAME)
_OF_EVIDENCE = (*TRACE_NAMES, *FILE_NAMES.values(), *_OF_PARQUET, "imports.json")
_PAGES = (".md", ".html", ".svg", ".xml")


def study_holding(target: Path) -> Path | None:
    """The folder of the study that this file is part of."""
    for folder in dict.fromkeys(parent for place in _places(target) for parent in place.parents):
        plan = folder / PLAN_NAME
        if os.path.isfile(plan) and any(same_file(file, target) for file in _study_files(plan)):  # noqa: PTH113
            return folder
    return None


def evidence_holding(target: Path) -> Path | None:
    """The evidence folder that reads a file of this name, whether it has one yet or not."""
    for place in _places(target):
        folder, name = place.parent, place.name.lower()  # some file systems ignore case
        has_other_parts = any(os.path.exists(folder / other) for other in _OF_EVIDENCE if other != name)  # noqa: PTH110
        if name in _OF_EVIDENCE and has_other_parts and holds_evidence(folder):
            return folder
    return None


def kept_content(target: Path, kind: str) -> str | None:
    """What the file is, if that is plainly an input and not an earlier output of this `kind`. No name hides it."""
    target = Path(os.path.realpath(target))
    if target.suffix.lower() in _PAGES:
        return None
    from ae_adapters.store.results.recognition import header_of
    from agent_economics.inputs.kinds import misplaced

    if is_parquet(target):
        return "is a Parquet table"
    if {"task_id", "event_id"} <= set(header_of(Gather()(read_head, target, 1 << 16) or b"")):
        return "is a table of traces"
    other = misplaced(target, (kind, "report"))
    return other.problem if other else None


def _places(target: Path) -> list[Path]:
    """Where the name stands, and where it leads if it is a link."""
    return [Path(os.path.realpath(target.parent), target.name), Path(os.path.realpath(target))]


def _study_files(plan_file: Path) -> list[Path]:
    plan = Gather()(read_json, plan_file, ReadOptions())
    if not isinstance(plan, dict) or not isinstance(plan.get("arms"), dict):
        return []
    folder = plan_file.parent
    names = [PLAN_NAME, plan.get("task_manifest"), *plan["arms"].values()]
    if not holds_evidence(folder):
        names += [FILE_NAMES[part] for part in SETTINGS]
    return [folder / name.replace("\\", "/") for name in names if isinstance(name, str) and "\0" not in name]
