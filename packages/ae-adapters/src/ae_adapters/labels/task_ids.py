"""Which task a row's ID names."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from ae_adapters.tracing.trace_ids import RANDOM_ID, short_trace_id
from ae_kernel.evidence.validation import normal_id

_DECORATED = re.compile(r"""="(.*)"|['#]\s*(.*)|(\d+)[.,]00?""")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_HEXADECIMAL = re.compile(r"[0-9A-Fa-f-]{16,}")


def tasks_named(cells: Sequence[str], task_ids: Collection[str]) -> list[str | None]:
    """Each row's task, or `None`.

    An ID may differ as helpdesks and spreadsheets change it, as `#1234` does from `1234`, if that leaves one task.
    A whole trace ID names the task that has its short form.
    """
    ids = list(map(normal_id, cells))
    strangers = {text for text in ids if text not in task_ids}
    if not strangers:
        return list(ids)
    plain_ids = list(map(_plain, task_ids))
    counts = Counter(plain_ids)
    by_plain = {plain: task for plain, task in zip(plain_ids, task_ids, strict=True) if plain and counts[plain] == 1}
    return [by_plain.get(_plain(text)) if text in strangers else text for text in ids]


def _plain(text: str) -> str:
    decorated = _DECORATED.fullmatch(text)
    if decorated:
        text = "".join(decorated.groups(""))
    if _GROUPED.fullmatch(text):
        return text.replace(",", "")
    if RANDOM_ID.fullmatch(text):
        text = short_trace_id(text)
    return text.lower() if _HEXADECIMAL.fullmatch(text) else text
