"""`sign`: wrap a report or a plan in a signed envelope."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.io.files import read_bytes
from ae_adapters.io.memory import MemoryFile
from ae_adapters.io.writing import write_atomic
from ae_adapters.store.studies.study_files import plan_file
from ae_kernel.phrases import printable
from ae_render.primitives.escaping import json_text
from agent_economics.errors import within_means
from agent_economics.inputs.files import PathName, protect_output
from agent_economics.inputs.stored_report import StoredReport
from agent_economics.options import command, path_option
from agent_economics.results import Written
from agent_economics.trust.keys import PASSPHRASE_VARIABLE, read_private_key
from agent_economics.trust.signature import sealed, statement_of


class _Facts(Struct, kw_only=True):
    key_id: str
    sha256: str
    signed_at: datetime


@command()
@within_means()
def sign(
    report: Annotated[PathName, path_option("REPORT", "a JSON report, or a study's plan")],
    *,
    key: Annotated[PathName, path_option("KEY.pem", "a private key: Ed25519 or ECDSA P-256")],
    out: Annotated[PathName, path_option("FILE", "the signed file to write")],
    passphrase: Callable[[], str | None] = lambda: None,
) -> Written:
    """Sign a JSON report or a plan with a private key in PEM. It is signed as it is, and not recomputed.

    If the key is encrypted and the environment holds no passphrase, `passphrase` is called for it. Raises `UsageError`
    and `EvidenceError`.
    """
    file, target, options = plan_file(Path(report)), Path(out), ReadOptions()
    protect_output([file, Path(key)], [target])
    data = read_bytes(file, options.max_input_bytes)
    stored = StoredReport(MemoryFile(file.name, data, file.suffix), options)
    signer = read_private_key(Path(key), lambda: os.environ.get(PASSPHRASE_VARIABLE) or passphrase())
    now = datetime.now(UTC).replace(microsecond=0)
    statement = statement_of(printable(file.name), data, stored.content, now)
    write_atomic(target, json_text(sealed(msgspec.json.encode(statement), signer)).encode())
    facts = _Facts(key_id=signer.public.id, sha256=statement.subject[0].digest["sha256"], signed_at=now)
    inputs = "PLAN" if stored.is_plan or stored.content.get("plan") else "INPUTS"
    lines = [
        f"Signed {file.name} as {target}, with the key {signer.public.id}",
        f"Others check it with: agent-economics verify {target.name} {inputs} --public-key KEY.pub",
    ]
    return Written(facts, lines, [])
