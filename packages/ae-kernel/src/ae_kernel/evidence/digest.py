"""The evidence digest. docs/internals/digests.md specifies these bytes; they never change for evidence that exists."""

from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import msgspec

from ae_kernel.evidence.frozen import freeze
from ae_kernel.evidence.packing import check_encoder, pack, pack_task
from ae_kernel.evidence.records import Baseline, Policy, RateCard, TaskEvidence, TaskIdentity


def task_hash(task: TaskEvidence) -> bytes:
    """The hash of one task, which depends on no other."""
    return sha256(pack_task(task)).digest()


def root_digest(
    rates: RateCard,
    baseline: Baseline,
    policy: Policy,
    identities: Iterable[TaskIdentity],
    task_hashes: Iterable[bytes],
) -> str:
    """The digest of a bundle, from its identities and task hashes in order of task ID."""
    check_encoder()
    settings = freeze([without_defaults(part) for part in (rates, baseline, policy)])
    root = ("agent-economics.evidence@1", *settings, tuple(identities), tuple(task_hashes))
    return sha256(pack(root)).hexdigest()


def without_defaults(value: Any) -> Any:
    """Plain data, leaving out every optional field that equals its default."""
    if isinstance(value, msgspec.Struct):
        fields, defaults = value.__struct_fields__, type(value).__struct_defaults__
        default = dict(zip(reversed(fields), reversed(defaults), strict=False))
        items = msgspec.structs.asdict(value).items()
        value = {name: item for name, item in items if item != default.get(name, msgspec.NODEFAULT)}
    if isinstance(value, Mapping):
        return {name: without_defaults(item) for name, item in value.items()}
    return tuple(map(without_defaults, value)) if isinstance(value, tuple) else value
