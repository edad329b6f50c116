"""Outside a router, LiteLLM's asynchronous calls log their first failure, and never the retry that is then billed.

Such a record is the same as that of a call that failed for good. Only the conversation can tell them apart: a later
request holds the failed prompt, followed by an answer that no record has.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

from ae_adapters.families.sessions.notes import RESPONSE_USD
from ae_adapters.families.spans.dialects import MODEL
from ae_adapters.families.spans.nodes import Node
from ae_adapters.io.folders import File
from ae_adapters.io.writing import is_stream
from ae_adapters.reading.messages import Part, Text, ToolCall, parts_in
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.values import value_of
from ae_adapters.sources.litellm.rows import Metadata, Row

_NO_PROMPTS: tuple[list[Part], ...] = ([], [Text("user", "redacted-by-litellm")])
_USE_A_ROUTER = "Retry with litellm.Router or the proxy, which log every answer, in place of num_retries on the call."

MAYBE_RETRIED = Kind(
    code="litellm-maybe-retried",
    fate=Fate.LIMIT,
    noun="failed asynchronous call outside a router",
    plural="failed asynchronous calls outside a router",
    meaning="if num_retries was set, LiteLLM did not log the retry, so its cost is left out",
    fix=_USE_A_ROUTER,
)
_RETRIED = Kind(
    code="litellm-unlogged-retry",
    fate=Fate.DOUBT,
    noun="failed call whose conversation goes on with an answer that is not logged",
    plural="failed calls whose conversation goes on with an answer that is not logged",
    meaning="LiteLLM does not log the retries of num_retries, and their cost is missing",
    fix=_USE_A_ROUTER,
)


class _Request(NamedTuple):
    """A model call, with a hash in place of each text. Without a prompt, those of its prompt are `None`."""

    id: str
    file: str
    start: int
    failed: bool
    may_hide_retry: bool
    cost_usd: float
    prompt: int | None
    earlier_prompt: int | None
    """Its prompt up to the model's latest answer in it."""
    earlier_answer: int
    answer: int


def may_hide_retry(row: Row, metadata: Metadata) -> bool:
    """Whether a failure is of the kind of call whose retry LiteLLM does not log."""
    is_routed = row.model_group or row.request_id or metadata.user_api_key_hash
    return row.call_type in ("acompletion", "aresponses") and not is_routed


def with_retries_judged(
    notes: list[Note], files: Sequence[File], records_of: Callable[[File], Iterable[object]]
) -> list[Note]:
    """Only an export with such a failure is read again, for its prompts. Raises `EvidenceError`."""
    others = [note for note in notes if note.kind != MAYBE_RETRIED]
    if len(others) == len(notes):
        return notes
    if any(is_stream(file.path) for file in files):  # a pipe cannot be read again
        return [replace(note, usd=RESPONSE_USD * note.count) if note.kind == MAYBE_RETRIED else note for note in notes]
    requests: dict[tuple[str, int], _Request] = {}
    for file in files:
        for node in records_of(file):
            if isinstance(node, Node) and node.kind == MODEL:
                requests.setdefault((node.id, node.start), _request_of(node, file.name))
    return [*others, *_judged(list(requests.values()))]


def _judged(requests: list[_Request]) -> Iterator[Note]:
    """An application may rewrite an answer, so a prompt must also have more answers than the records give it."""
    answered = [request for request in requests if not request.failed]
    logged_answers = {request.answer for request in answered}
    times_answered = Counter(request.prompt for request in answered)
    last_answered = {request.prompt: request.start for request in sorted(answered, key=lambda each: each.start)}
    followers: dict[int, list[_Request]] = defaultdict(list)
    for request in requests:
        if request.earlier_prompt is not None:
            followers[request.earlier_prompt].append(request)
    costs_usd = [request.cost_usd for request in answered if request.cost_usd]
    generous_usd = 2 * fmean(costs_usd) if costs_usd else RESPONSE_USD
    for failure in (request for request in requests if request.may_hide_retry):
        going_on = [] if failure.prompt is None else followers[failure.prompt]
        unlogged = [
            each for each in going_on if each.start >= failure.start and each.earlier_answer not in logged_answers
        ]
        if unlogged and len({each.earlier_answer for each in going_on}) > times_answered[failure.prompt]:
            yield _RETRIED.at(failure.file, detail=failure.id)
        elif failure.prompt is None or last_answered.get(failure.prompt, -1) < failure.start:
            yield MAYBE_RETRIED.at(failure.file, usd=generous_usd)


def _request_of(node: Node, file: str) -> _Request:
    prompt = parts_in(value_of(node.input), "user")
    end = len(prompt)
    while end and not _is_answer(prompt[end - 1]):
        end -= 1
    start = end
    while start and _is_answer(prompt[start - 1]):
        start -= 1
    return _Request(
        id=node.id,
        file=file,
        start=node.start,
        failed=node.failed,
        may_hide_retry=node.note == MAYBE_RETRIED,
        cost_usd=node.cost_usd,
        prompt=None if prompt in _NO_PROMPTS else _hash(prompt),
        earlier_prompt=_hash(prompt[:start]) if start else None,
        earlier_answer=_hash(prompt[start:end]),
        answer=_hash(parts_in(value_of(node.output), "assistant")),
    )


def _is_answer(part: Part) -> bool:
    return isinstance(part, ToolCall) or (isinstance(part, Text) and part.role == "assistant")


def _hash(parts: list[Part]) -> int:
    return hash(repr(parts))
