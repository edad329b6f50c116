"""Ed25519 and ECDSA P-256 keys in PEM files. All cryptography is that of the `cryptography` package."""

from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

from ae_adapters.io.files import read_bytes
from ae_kernel import EvidenceError

PASSPHRASE_VARIABLE = "AGENT_ECONOMICS_KEY_PASSPHRASE"
_MOST_BYTES = 1 << 20
_NEW_KEY = "Make one with: openssl genpkey -algorithm ed25519 -out key.pem"
_PUBLIC_HALF = "Write the public half with: openssl pkey -in key.pem -pubout -out key.pub"
_ECDSA = ec.ECDSA(hashes.SHA256())


class PublicKey:
    """Checks signatures."""

    def __init__(self, key: ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey) -> None:
        self._key = key
        encoded = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
        self.id = sha256(encoded).hexdigest()
        """The SHA-256 of the key in DER."""

    def has_signed(self, message: bytes, signature: bytes) -> bool:
        """Whether this is the key's signature of the message."""
        try:
            if isinstance(self._key, ed25519.Ed25519PublicKey):
                self._key.verify(signature, message)
            else:
                self._key.verify(signature, message, _ECDSA)
        except InvalidSignature:
            return False
        return True


class PrivateKey:
    """Signs."""

    def __init__(self, key: ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey) -> None:
        self._key = key
        self.public = PublicKey(key.public_key())

    def sign(self, message: bytes) -> bytes:
        """The signature. That of ECDSA is in DER."""
        if isinstance(self._key, ed25519.Ed25519PrivateKey):
            return self._key.sign(message)
        return self._key.sign(message, _ECDSA)


def read_private_key(file: Path, passphrase: Callable[[], str | None]) -> PrivateKey:
    """`passphrase` is called only if the key is encrypted. Raises `EvidenceError`."""
    data = read_bytes(file, _MOST_BYTES)
    try:
        key = serialization.load_pem_private_key(data, None)
    except TypeError:  # it is encrypted
        key = _decrypted(data, file, passphrase())
    except (ValueError, UnsupportedAlgorithm):
        raise _bad_key(file, "is not a private key in PEM", _NEW_KEY) from None
    if isinstance(key, ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey) and _has_known_curve(key):
        return PrivateKey(key)
    raise _bad_key(file, "is neither an Ed25519 nor an ECDSA P-256 key", _NEW_KEY)


def read_public_key(file: Path) -> PublicKey:
    """Raises `EvidenceError`."""
    data = read_bytes(file, _MOST_BYTES)
    try:
        key = serialization.load_pem_public_key(data)
    except (ValueError, UnsupportedAlgorithm):
        raise _bad_key(file, "is not a public key in PEM", _PUBLIC_HALF) from None
    if isinstance(key, ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey) and _has_known_curve(key):
        return PublicKey(key)
    raise _bad_key(file, "is neither an Ed25519 nor an ECDSA P-256 key", "Ask the signer for their public key.")


def _decrypted(data: bytes, file: Path, passphrase: str | None) -> PrivateKeyTypes:
    fix = f"Type its passphrase on a terminal, or put it in the environment variable {PASSPHRASE_VARIABLE}."
    if not passphrase:
        raise _bad_key(file, "is encrypted, and no passphrase is given", fix)
    try:
        return serialization.load_pem_private_key(data, passphrase.encode(errors="surrogateescape"))
    except (ValueError, UnsupportedAlgorithm):
        raise _bad_key(file, "cannot be decrypted with that passphrase", fix) from None


def _has_known_curve(key: object) -> bool:
    """An Ed25519 key names none."""
    return isinstance(getattr(key, "curve", None), ec.SECP256R1 | None)


def _bad_key(file: Path, problem: str, fix: str) -> EvidenceError:
    return EvidenceError(code="bad-key", where=file.name, problem=problem, fix=fix)
