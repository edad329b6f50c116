"""The DSSE envelope, version 1."""

import binascii
from base64 import b64decode, b64encode

import msgspec
from msgspec import Struct

from ae_kernel import EvidenceError
from ae_kernel.phrases import quoted
from agent_economics.trust.signing.keys import PrivateKey, PublicKey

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


def sealed(payload: bytes, key: PrivateKey) -> Envelope:
    """The payload with the key's signature."""
    signature = key.sign(_signed_bytes(PAYLOAD_TYPE, payload))
    return Envelope(
        PAYLOAD_TYPE, b64encode(payload).decode(), [Signature(b64encode(signature).decode(), key.public.id)]
    )


def opened(document: object, key: PublicKey, name: str) -> bytes:
    """The payload, if the key has signed it. Raises `EvidenceError` with the reason if not."""
    try:
        envelope = msgspec.convert(document, Envelope)
        payload = _decoded(envelope.payload)
        signatures = [_decoded(signature.sig) for signature in envelope.signatures]
    except (msgspec.ValidationError, binascii.Error, ValueError) as error:
        raise not_signed(name, f"is not a sound DSSE envelope ({error})") from None
    if not signatures:
        raise not_signed(name, "has no signature")
    if envelope.payload_type != PAYLOAD_TYPE:
        raise not_signed(name, f"has the payload type {quoted(envelope.payload_type)}, not {PAYLOAD_TYPE}")
    if any(key.has_signed(_signed_bytes(PAYLOAD_TYPE, payload), signature) for signature in signatures):
        return payload
    if any(signature.keyid == key.id for signature in envelope.signatures):
        raise not_signed(name, "was changed after it was signed: its signature does not fit its content")
    raise not_signed(
        name, "has no signature of this key", "Give the signer's public key, from a source that you trust."
    )


def not_signed(name: str, problem: str, fix: str = DISTRUST) -> EvidenceError:
    """The refusal of a file whose signature does not hold."""
    return EvidenceError(code="bad-signature", where=name, problem=problem, fix=fix)


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    """The specification's pre-authentication encoding."""
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def _decoded(text: str) -> bytes:
    """The specification allows both alphabets of Base64."""
    return b64decode(text, altchars=b"-_", validate=True)
