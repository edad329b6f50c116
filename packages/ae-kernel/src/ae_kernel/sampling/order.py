"""The order in which tasks are labelled. It follows from the seed alone, so nobody chooses the sample."""

from collections.abc import Iterable
from hashlib import sha256


def in_sample_order(task_ids: Iterable[str], seed: int) -> list[str]:
    """The IDs, by the SHA-256 of `SEED:TASK_ID`."""
    return sorted(task_ids, key=lambda task_id: sha256(f"{seed}:{task_id}".encode()).digest())
