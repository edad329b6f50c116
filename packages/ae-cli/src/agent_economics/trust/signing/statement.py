"""The in-toto Statement, version 1, that says what was signed."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from typing import Any, Literal

import msgspec
from msgspec import Struct, field

from ae_adapters.io.formats.json_text import parse_strict
from ae_adapters.store.studies.task_manifest import document_digest
from agent_economics.inputs.stored_report import Json, is_plan, manifests_of
from agent_economics.trust.signing.envelope import not_signed
from agent_economics.version import VERSION


class Subject(Struct):
    """Something that the signature covers, by its digest."""

    name: str
    digest: dict[str, str]


class Predicate(Struct, kw_only=True):
    """The time is the signer's claim."""

    report: dict[str, Any]
    """The JSON report, or the plan."""
    tool_version: str
    signed_at: datetime


class Statement(Struct, kw_only=True):
    """The first subject is the file, and the others are what it rests on."""

    kind: Literal["https://in-toto.io/Statement/v1"] = field(name="_type")
    subject: list[Subject]
    predicate_type: Literal["urn:agent-economics:signed-report:v1"] = field(name="predicateType")
    predicate: Predicate


def statement_of(name: str, data: bytes, content: Json, now: datetime) -> Statement:
    """About the file with these bytes and this content."""
    return Statement(
        kind="https://in-toto.io/Statement/v1",
        subject=[Subject(name, {"sha256": sha256(data).hexdigest()}), *_rests_on(content)],
        predicate_type="urn:agent-economics:signed-report:v1",
        predicate=Predicate(report=content, tool_version=VERSION, signed_at=now),
    )


def read_statement(payload: bytes, name: str) -> Statement:
    """Raises `EvidenceError` unless the payload is a statement of ours whose subjects are its report's."""
    try:
        statement = msgspec.convert(parse_strict(payload, name), Statement)
    except msgspec.ValidationError as error:
        raise not_signed(name, f"signs something other than a report or a plan ({error})") from None
    if statement.subject[1:] != list(_rests_on(statement.predicate.report)):
        raise not_signed(name, "names other evidence than its report does")
    return statement


def _rests_on(content: Json) -> Iterator[Subject]:
    digests = {
        "plan": document_digest(content) if is_plan(content) else content.get("plan_digest"),
        "task manifest": content.get("task_manifest_digest"),
    }
    for manifest in () if is_plan(content) else manifests_of(content):
        arm = manifest.get("arm_id")
        digests["evidence" if arm is None else f"evidence of {arm}"] = manifest.get("evidence_digest")
    return (Subject(name, {"sha256": digest.lower()}) for name, digest in digests.items() if isinstance(digest, str))
