"""Signed reports and plans."""

import base64
import hashlib
import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

import agent_economics as ae
from builders import evidence, write_folder, write_json, write_study

KINDS = {"ed25519": ed25519.Ed25519PrivateKey.generate, "p256": lambda: ec.generate_private_key(ec.SECP256R1())}
PEM = serialization.Encoding.PEM


def write_keys(stem, key=None, passphrase=None):
    key = key or KINDS["ed25519"]()
    locked = serialization.BestAvailableEncryption(passphrase) if passphrase else serialization.NoEncryption()
    private, public = stem.with_suffix(".pem"), stem.with_suffix(".pub")
    private.write_bytes(key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, locked))
    public.write_bytes(key.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo))
    return private, public


@pytest.fixture
def folder(tmp_path):
    ae.evaluate(write_folder(tmp_path / "evidence"), output=tmp_path / "report.json")
    return tmp_path / "evidence"


def signed(tmp_path, private, file="report.json"):
    ae.sign(tmp_path / file, key=private, out=tmp_path / "signed.json")
    return json.loads((tmp_path / "signed.json").read_text())


@pytest.mark.parametrize("kind", KINDS)
def test_an_outside_verifier_accepts_our_envelope_and_we_accept_theirs(tmp_path, folder, kind):
    key = KINDS[kind]()
    private, public = write_keys(tmp_path / "key", key)
    ours = signed(tmp_path, private)
    outside_key = SSlibKey.from_crypto(key.public_key(), keyid=ours["signatures"][0]["keyid"])
    envelope = Envelope.from_dict(json.loads(json.dumps(ours)))
    assert envelope.verify([outside_key], 1)
    theirs = Envelope(envelope.payload, envelope.payload_type, {})
    theirs.sign(CryptoSigner(key))
    for content in (ours, theirs.to_dict()):
        assert ae.verify(content, folder, public_key=public).to_dict()["signer"]["key_id"] == outside_key.keyid
        assert ae.verify(content, folder, public_key=public).verified


def test_the_statement_names_the_file_and_its_evidence(tmp_path, folder):
    statement = json.loads(base64.b64decode(signed(tmp_path, write_keys(tmp_path / "key")[0])["payload"]))
    assert list(statement) == ["_type", "subject", "predicateType", "predicate"]
    assert statement["subject"] == [
        {
            "name": "report.json",
            "digest": {"sha256": hashlib.sha256((tmp_path / "report.json").read_bytes()).hexdigest()},
        },
        {"name": "evidence", "digest": {"sha256": ae.load(folder).digest}},
    ]


def with_changed_byte(envelope):
    payload = base64.b64decode(envelope["payload"]).replace(b'"attempts":8', b'"attempts":9')
    return envelope | {"payload": base64.b64encode(payload).decode()}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (with_changed_byte, "was changed after it was signed"),
        (lambda envelope: envelope | {"signatures": []}, "has no signature"),
        (lambda envelope: envelope | {"payloadType": "text/plain"}, "has the payload type 'text/plain'"),
        (lambda envelope: envelope | {"payload": "not base64!"}, "is not a sound DSSE envelope"),
        (lambda envelope: json.loads(base64.b64decode(envelope["payload"]))["predicate"]["report"], "has no signature"),
    ],
)
def test_a_broken_envelope_fails_with_its_reason(tmp_path, folder, change, reason):
    private, public = write_keys(tmp_path / "key")
    result = ae.verify(change(signed(tmp_path, private)), folder, public_key=public)
    assert (result.verified, result.problems[0].problem[: len(reason)]) == (False, reason)


def test_a_signature_needs_its_key_and_does_not_replace_the_evidence(tmp_path, folder):
    private, public = write_keys(tmp_path / "key")
    envelope = signed(tmp_path, private)
    assert "--public-key" in ae.verify(envelope, folder).problems[0].fix
    assert (
        "no signature of this key"
        in ae.verify(envelope, folder, public_key=write_keys(tmp_path / "other")[1]).problems[0].problem
    )
    assert not ae.verify(envelope, write_folder(tmp_path / "more", evidence(9)), public_key=public).verified


def test_both_alphabets_of_base64_are_read(tmp_path, folder):
    private, public = write_keys(tmp_path / "key")
    envelope = signed(tmp_path, private)
    envelope["signatures"][0]["sig"] = base64.urlsafe_b64encode(
        base64.b64decode(envelope["signatures"][0]["sig"])
    ).decode()
    assert ae.verify(envelope, folder, public_key=public).verified


def test_a_signed_plan_shows_a_later_edit(tmp_path):
    plan = write_study(tmp_path / "study")
    private, public = write_keys(tmp_path / "key")
    envelope = signed(tmp_path, private, "study")
    assert ae.verify(envelope, plan, public_key=public).verified
    write_json(plan, json.loads(plan.read_text()) | {"max_breakage_rate": 0.5})
    assert [row["where"] for row in ae.verify(envelope, plan, public_key=public).to_dict()["differences"]] == [
        "plan_digest"
    ]


def test_an_encrypted_key_takes_its_passphrase_from_the_environment(cli, tmp_path, folder, monkeypatch):
    private, _ = write_keys(tmp_path / "key", passphrase=b"open up")
    command = ("sign", tmp_path / "report.json", "--key", private, "--out", tmp_path / "signed.json")
    assert "no passphrase is given" in cli(*command).err
    monkeypatch.setenv("AGENT_ECONOMICS_KEY_PASSPHRASE", "wrong")
    assert ("cannot be decrypted" in cli(*command).err, (tmp_path / "signed.json").exists()) == (True, False)
    monkeypatch.setenv("AGENT_ECONOMICS_KEY_PASSPHRASE", "open up")
    assert cli(*command).code == 0


def test_what_cannot_be_signed_or_cannot_sign_is_named(cli, tmp_path, folder):
    private, public = write_keys(tmp_path / "key")
    other_kind, _ = write_keys(tmp_path / "rsa", rsa.generate_private_key(65537, 1024))
    for file, key, reason in [
        ("report.json", public, "not a private key"),
        ("report.json", other_kind, "neither an Ed25519 nor"),
        ("evidence/policy.json", private, "is not a report"),
    ]:
        assert reason in cli("sign", tmp_path / file, "--key", key, "--out", tmp_path / "signed.json").err
    assert cli("sign", tmp_path / "report.json", "--key", private, "--out", private).code == 64
