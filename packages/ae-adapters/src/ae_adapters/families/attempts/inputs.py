"""The digests and groups of the tasks in an eval log."""

from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, TypeVar

from ae_adapters.io.formats.groups import groups_at
from ae_adapters.reading.task_ids import text_digest
from ae_kernel.contracts.contract import canonical_json
from ae_kernel.phrases import quoted

K = TypeVar("K")


def value_digest(value: object) -> str:
    """The digest of a text, or of any other value's canonical JSON."""
    return text_digest(value) if isinstance(value, str) else sha256(canonical_json(value)).hexdigest()


def distinct_digests(layers: Mapping[K, Sequence[str]]) -> dict[K, str]:
    """Each task's digest, from the digests of its input and of its further details, the steadiest first.

    A detail joins in only while tasks collide, since the later ones may vary between runs of one task.
    """
    digests = {key: found[0] for key, found in layers.items()}
    for depth in range(1, max(map(len, layers.values()), default=0)):
        counts = Counter(digests.values())
        digests = {
            key: text_digest(digest + layers[key][depth]) if counts[digest] > 1 else digest
            for key, digest in digests.items()
        }
    return digests


def groups_of(metadata: Mapping[str, Any], task: str) -> tuple[str, ...]:
    """The groups that the keys `group` and `groups` name. Raises `EvidenceError`."""
    return groups_at([metadata.get("group"), metadata.get("groups")], f"the metadata of task {quoted(task)}, group")
