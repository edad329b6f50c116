"""Which task a row's ID names."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from hashlib import sha256

from ae_adapters.reading.trace_ids import RANDOM_ID, short_trace_id
from ae_kernel import TaskIdentity
from ae_kernel.evidence.validation import normal_id

_DECORATED = re.compile(r"""="(.*)"|['#]\s*(.*)|(\d+)[.,]00?""")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_LARGE_FLOAT = re.compile(
    r"[1-9](?:\.[0-9]{1,14})?e\+(?:0?[5-9]|1[0-4])"
)  # Arrow and R keep all digits; 1E+11 has lost some
_HEXADECIMAL = re.compile(r"[0-9A-Fa-f-]{16,}")


def tasks_named(cells: Sequence[str], task_ids: Collection[str]) -> list[str | None]:
    """Each row's task, or `None`.

    An ID may differ as helpdesks and spreadsheets change it, as `#1234` does from `1234`, if that leaves one task.
    A whole trace ID names the task that has its short form.
    """
    ids = list(map(normal_id, cells))
    meant = respelt(ids, task_ids)
    return [text if text in task_ids else meant.get(text) for text in ids]


def respelt(ids: Iterable[str], task_ids: Collection[str]) -> dict[str, str]:
    """The task of each ID that names one in another spelling, as `tasks_named` finds it."""
    strangers = {text for text in ids if text not in task_ids}
    if not strangers:
        return {}
    plain_ids = list(map(_plain, task_ids))
    counts = Counter(plain_ids)
    by_plain = {plain: task for plain, task in zip(plain_ids, task_ids, strict=True) if plain and counts[plain] == 1}
    return {text: by_plain[plain] for text in strangers if (plain := _plain(text)) in by_plain}


def common_spellings(files: Sequence[Set[str]]) -> dict[str, str]:
    """For files of which none is the authority: the plainest spelling of each ID that they spell in several ways.

    IDs that one file tells apart stay apart.
    """
    if all(ids == files[0] for ids in files):
        return {}
    spellings: dict[str, set[str]] = defaultdict(set)
    for text in set().union(*files):
        spellings[_plain(text)].add(text)
    found: dict[str, str] = {}
    for plain, texts in spellings.items():
        if plain and len(texts) > 1 and all(len(ids & texts) < 2 for ids in files):
            plainest = plain if plain in texts else min(texts)
            found |= dict.fromkeys(texts - {plainest}, plainest)
    return found


def _plain(text: str) -> str:
    decorated = _DECORATED.fullmatch(text)
    if decorated:
        text = "".join(decorated.groups(""))
    if _LARGE_FLOAT.fullmatch(text) and float(text).is_integer():
        return str(int(float(text)))
    if _GROUPED.fullmatch(text):
        return text.replace(",", "")
    if RANDOM_ID.fullmatch(text):
        text = short_trace_id(text)
    return text.lower() if _HEXADECIMAL.fullmatch(text) else text


def text_digest(text: str) -> str:
    """The digest of an input."""
    return sha256(text.encode()).hexdigest()


def id_digest(task_id: str) -> str:
    """What stands for the digest of an input that the source does not hold."""
    return text_digest(f"id:{task_id}")


def matched_by_id(identity: TaskIdentity) -> bool:
    """Whether the identity holds no digest of a real input."""
    return identity.input_digest == id_digest(base_id(identity))


def base_id(identity: TaskIdentity) -> str:
    """The task's ID without its trial."""
    return identity.task_id if identity.trial is None else identity.task_id.removesuffix(f"#{identity.trial}")
