"""Find, read and write the files in a study's folder: its plan and the evidence of its arms."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path, PureWindowsPath

import msgspec

from ae_adapters.io.files import os_errors
from ae_adapters.io.folders import exists
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.writing import write_together
from ae_adapters.store.bundles.json_source import bundle_json, check_version
from ae_adapters.store.bundles.loading import load_evidence, locate
from ae_adapters.store.studies.task_manifest import manifest_json
from ae_kernel import EvidenceBundle, EvidenceError, TaskIdentity

PLAN_NAME = "manifest.json"
_OTHER_KINDS = {"events": "a bundle", "tasks": "a task manifest"}
"""The files that are given in place of a plan by mistake, each by a key that it holds."""


def plan_file(path: Path) -> Path:
    """The plan at `path`, which may be its folder."""
    return path / PLAN_NAME if os.path.isdir(path) else path  # noqa: PTH112 (`is_dir` raises for a bad name)


def read_plan_document(path: Path, options: ReadOptions) -> object:
    """The JSON value in a plan's file. Raises `EvidenceError` if the file is absent or of another kind."""
    if path.name == PLAN_NAME and not os.path.lexists(path):
        folder = path.absolute().parent
        fix = "Give a study's folder or its plan. agent-economics plan writes one."
        raise EvidenceError(code="nothing-to-read", where=folder.name, problem=f"holds no {PLAN_NAME}", fix=fix)
    document = read_json(path, options)
    if not isinstance(document, dict):
        return document
    check_version(document.get("schema_version", 1), path.name)
    for key, kind in _OTHER_KINDS.items():
        if key in document and "arms" not in document:
            fix = "Give the study's manifest.json, which agent-economics plan writes."
            raise EvidenceError(code="wrong-kind", where=path.name, problem=f"is {kind}, not a plan", fix=fix)
    return document


def inside(folder: Path, relative: str, where: str) -> Path:
    """The file at a plan's path. Raises `EvidenceError` if it leaves the plan's folder, by a link too."""
    path = folder / relative.replace("\\", "/")
    escapes = "\0" in relative or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
    if escapes or PureWindowsPath(relative).anchor:
        problem = "the path is absolute or leaves the plan's folder"
        fix = "Move the file into the plan's folder, and give its path from there."
        raise EvidenceError(code="bad-plan", where=where, problem=problem, fix=fix)
    return path


def read_arm(plan_path: Path, relative: str, options: ReadOptions) -> EvidenceBundle:
    """The bundle or evidence folder that a plan names for an arm. Raises `EvidenceError`."""
    path = inside(plan_path.parent, relative, f"{plan_path.name}, arms")
    with os_errors(relative):
        files = locate(path) if exists(path) else None
    if files is None:
        fix = (
            f"Run the arm, and write its bundle there: agent-economics convert EVIDENCE --out {relative}. "
            "If it is a candidate that you stopped, leave it out with --drop ARM."
        )
        raise EvidenceError(code="missing-file", where=relative, problem="there is no such file", fix=fix)
    return load_evidence(files, options, None if path.is_dir() else relative)


def arm_size_bytes(path: Path) -> int:
    """The size of a bundle or an evidence folder. It is 0 for one that cannot be read, which `read_arm` refuses."""
    try:
        parts = path.iterdir() if path.is_dir() else [path]
        return sum(part.stat().st_size for part in parts)
    except (OSError, ValueError):
        return 0


def write_study(
    folder: Path,
    plan: msgspec.Struct,
    task_manifest: str,
    tasks: Sequence[TaskIdentity],
    arms: Mapping[str, EvidenceBundle],
) -> None:
    """Replace a study's files together. `task_manifest` and the keys of `arms` are paths from `folder`."""
    manifests = {
        folder / PLAN_NAME: msgspec.json.format(msgspec.json.encode(plan)) + b"\n",
        folder / task_manifest: manifest_json(tasks),
    }
    bundles = ((folder / relative, bundle_json(bundle)) for relative, bundle in arms.items())
    write_together(chain(manifests.items(), bundles))
