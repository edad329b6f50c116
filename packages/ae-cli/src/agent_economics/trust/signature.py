"""The first step of a verification: take a report out of its envelope, if its signature holds."""

from datetime import datetime
from pathlib import Path

from msgspec import Struct

from ae_kernel import EvidenceError
from agent_economics.inputs.stored_report import is_envelope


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
                raise self._refusal(
                    "is signed, and no key is given to check that", "Pass the signer's key as --public-key."
                )
            return content
        if not is_envelope(content):
            raise self._refusal("has no signature", "Give the file that sign wrote, or leave out --public-key.")
        from agent_economics.trust.signing import envelope, keys, statement

        key = keys.read_public_key(self._key_file)
        signed = statement.read_statement(envelope.opened(content, key, self._name), self._name).predicate
        self.signer = Signer(key_id=key.id, signed_at=signed.signed_at, tool_version=signed.tool_version)
        return signed.report

    def _refusal(self, problem: str, fix: str) -> EvidenceError:
        return EvidenceError(code="bad-signature", where=self._name, problem=problem, fix=fix)
