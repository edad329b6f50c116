"""A signed report: an in-toto Statement, version 1, in a DSSE envelope, version 1."""

from base64 import b64decode, b64encode
from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct, field

from ae_adapters.io.formats.json_text import parse_strict
from ae_adapters.store.studies.task_manifest import document_digest
from ae_kernel import EvidenceError
from ae_kernel.phrases import quoted
from agent_economics.inputs.stored_report import Json, is_envelope, is_plan, manifests_of
from agent_economics.version import VERSION

if TYPE_CHECKING:
    from agent_economics.trust.keys import PrivateKey, PublicKey

PAYLOAD_TYPE = "application/vnd.in-toto+json"
DISTRUST = "Do not rely on it. Ask the signer for the file again."


class Signature(Struct):
    """`keyid` is only a hint, since nothing signs it."""

    sig: str
    keyid: str | None = None


class Envelope(Struct, rename="camel"):
    """The payload and the signatures are in Base64."""

    payload_type: str
    payload: str
    signatures: list[Signature] = []


def sealed(payload: bytes, key: "PrivateKey") -> Envelope:
    """The payload with the key's signature."""
    signature = key.sign(_signed_bytes(payload))
    return Envelope(
        PAYLOAD_TYPE, b64encode(payload).decode(), [Signature(b64encode(signature).decode(), key.public.id)]
    )


def _opened(document: object, key: "PublicKey", name: str) -> bytes:
    """The payload, if the key has signed it. Raises `EvidenceError` with the reason if not."""
    try:
        envelope = msgspec.convert(document, Envelope)
        payload = _decoded(envelope.payload)
        signatures = [_decoded(signature.sig) for signature in envelope.signatures]
    except (msgspec.ValidationError, ValueError) as error:
        raise _not_signed(name, f"is not a sound DSSE envelope ({error})") from None
    if not signatures:
        raise _not_signed(name, "has no signature")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise _not_signed(name, f"has the payload type {quoted(envelope.payload_type)}, not {PAYLOAD_TYPE}")
    if any(key.has_signed(_signed_bytes(payload), signature) for signature in signatures):
        return payload
    if any(signature.keyid == key.id for signature in envelope.signatures):
        raise _not_signed(name, "was changed after it was signed: its signature does not fit its content")
    raise _not_signed(
        name, "has no signature of this key", "Give the signer's public key, from a source that you trust."
    )


def _not_signed(name: str, problem: str, fix: str = DISTRUST) -> EvidenceError:
    """The refusal of a file whose signature does not hold."""
    return EvidenceError(code="bad-signature", where=name, problem=problem, fix=fix)


def _signed_bytes(payload: bytes) -> bytes:
    """The specification's pre-authentication encoding."""
    kind = PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _decoded(text: str) -> bytes:
    """The specification allows both alphabets of Base64."""
    return b64decode(text, altchars=b"-_", validate=True)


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


def _read_statement(payload: bytes, name: str) -> Statement:
    """Raises `EvidenceError` unless the payload is a statement of ours whose subjects are its report's."""
    try:
        statement = msgspec.convert(parse_strict(payload, name), Statement)
    except msgspec.ValidationError as error:
        raise _not_signed(name, f"signs something other than a report or a plan ({error})") from None
    if statement.subject[1:] != list(_rests_on(statement.predicate.report)):
        raise _not_signed(name, "names other evidence than its report does")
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


class Signer(Struct, frozen=True, kw_only=True):
    """What a signature that holds says."""

    key_id: str
    signed_at: datetime
    tool_version: str

    def sentence(self) -> str:
        """Who signed, and what of it is only a claim."""
        when = f"{self.signed_at:%Y-%m-%d %H:%M %Z}".strip()
        return f"It was signed with the key {self.key_id}, at {when} by the signer's own account."


class SignatureCheck:
    """A file needs a signature exactly if a key is given, so that neither one is ever skipped."""

    def __init__(self, public_key: Path | None, name: str) -> None:
        self._key_file, self._name = public_key, name
        self.signer: Signer | None = None

    def unwrap(self, content: object) -> object:
        """The report in the file's content. Raises `EvidenceError`."""
        if self._key_file is None:
            if is_envelope(content):
                fix = "Pass the signer's key as --public-key."
                raise _not_signed(self._name, "is signed, and no key is given to check that", fix)
            return content
        if not is_envelope(content):
            fix = "Give the file that sign wrote, or leave out --public-key."
            raise _not_signed(self._name, "has no signature", fix)
        from agent_economics.trust.keys import read_public_key  # it loads cryptography

        key = read_public_key(self._key_file)
        signed = _read_statement(_opened(content, key, self._name), self._name).predicate
        self.signer = Signer(key_id=key.id, signed_at=signed.signed_at, tool_version=signed.tool_version)
        return signed.report
