"""The task manifest, which freezes the tasks of a study."""

import json
from collections.abc import Iterable, Sequence
from hashlib import sha256
from operator import attrgetter
from os import PathLike
from pathlib import Path

import msgspec

from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.writing import write_atomic
from ae_adapters.store.bundles.json_source import check_version, document_json
from ae_kernel import TaskIdentity
from ae_kernel.contracts.contract import canonical_json
from ae_kernel.evidence.join import normal_identities
from ae_kernel.evidence.records import Record
from ae_kernel.evidence.validation import conform


class TaskManifest(Record, frozen=True, kw_only=True):
    """The file's shape."""

    schema_version: int = 1
    tasks: tuple[TaskIdentity, ...]


def save_task_manifest(tasks: Iterable[TaskIdentity], path: str | PathLike[str]) -> str:
    """Write a task manifest, and return its digest for the plan. Raises `EvidenceError`."""
    identities = normal_identities(tuple(tasks), "tasks")
    write_atomic(Path(path), manifest_json(identities))
    return manifest_digest(identities)


def manifest_json(tasks: Sequence[TaskIdentity]) -> bytes:
    """The content of a task manifest. Raises `EvidenceError`."""
    return document_json({}, {"tasks": normal_identities(tuple(tasks), "tasks")})


def read_task_manifest(path: Path, options: ReadOptions, name: str) -> tuple[tuple[TaskIdentity, ...], str]:
    """The identities of a manifest, and its digest. Raises `EvidenceError`."""
    document = read_json(path, options, name)
    if isinstance(document, dict):
        check_version(document.get("schema_version", 1), name)
    tasks = conform(document, TaskManifest, name).tasks
    return normal_identities(tasks, f"{name}, tasks"), manifest_digest(tasks)


def manifest_digest(tasks: Sequence[TaskIdentity]) -> str:
    """SHA-256 of `{"tasks": [...]}` in order of task ID, with sorted keys and no spaces."""
    return sha256(canonical_json({"tasks": sorted(tasks, key=attrgetter("task_id"))})).hexdigest()


def document_digest(document: object) -> str:
    """SHA-256 of any JSON value in the same form. Numbers are written as Python's `json` writes them."""
    text = json.dumps(msgspec.to_builtins(document), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode()).hexdigest()
