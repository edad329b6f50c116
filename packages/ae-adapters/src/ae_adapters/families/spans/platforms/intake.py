"""Take in the records of all files, and keep only what is counted."""

from collections.abc import Iterable
from zlib import crc32

import msgspec

from ae_adapters.families.spans.dialects import AGENT, TIERS, TOOL
from ae_adapters.families.spans.platforms.nodes import KeptSpan, Node, Page, Record, Score, object_in
from ae_adapters.families.spans.spans import Intake, Result, Span, text_of
from ae_kernel.phrases import counted, listed

_LAST_MICROSECOND = 253402300799 * 10**6


class NodeIntake(Intake):
    """An intake of nodes. It holds no prompt, so its size depends only on the number of nodes."""

    def __init__(
        self, platform: str, group_key: str | None, arguments: bool, wanted: frozenset[str] | None, retain: bool = False
    ) -> None:
        super().__init__(group_key, arguments, wanted)
        self.files: dict[str, dict[int, None]] = {}
        """The numbers of the files that hold each trace."""
        self.ancestors: dict[tuple[str, str], tuple[str, ...]] = {}
        self.estimated: set[tuple[str, str]] = set()
        self.members: dict[str, tuple[str, ...]] = {}
        self.doubts: dict[tuple[str, str], str] = {}
        self.scores: list[Score] = []
        self._pages: list[tuple[str, Page]] = []
        self._platform = platform
        self._arguments, self._retain = arguments, retain

    def take(self, records: Iterable[Record], file_number: int) -> None:
        """The records of the file that `file` names."""
        for record in records:
            if isinstance(record, Node):
                self._add_node(record)
                self.files.setdefault(record.trace, {})[file_number] = None
            elif isinstance(record, KeptSpan):
                self.add_mapping(record.span, record.attributes)
                record.span.arguments = self._arguments_of(record.span.arguments)
                self.files.setdefault(record.span.trace, {})[file_number] = None
            elif isinstance(record, Score):
                self.scores.append(record)
            else:
                self._pages.append((self.file, record))

    def score_results(self, by_session: bool) -> list[Result]:
        """The scores as results of evaluations. One of a whole session fits a task only if sessions are the tasks."""
        unplaced = any(not score.trace for score in self.scores)
        spans = [span for trace in self.traces.values() for span in trace.values()] if unplaced else []
        of_node = {span.id: span.trace for span in spans}
        of_session = {span.session: span.trace for span in spans if span.session and by_session}

        def trace_of(score: Score) -> str:
            return score.trace or of_node.get(score.node) or of_session.get(score.session, "")

        return [
            Result(score.name, score.value, score.label, trace_of(score), score.node, "", score.by_model)
            for score in self.scores
        ]

    def page_warnings(self) -> list[str]:
        """One for each listing of which a page is known to be absent."""
        listings: dict[str, list[tuple[str, Page]]] = {}
        for file, page in self._pages:
            listings.setdefault(page.listing, []).append((file, page))
        found = (_absent_page(listing, pages) for listing, pages in sorted(listings.items()))
        return [
            f"A page is missing, and its spend with it: {cause}. Give all pages together." for cause in found if cause
        ]

    def _add_node(self, node: Node) -> None:
        key = node.trace, node.id
        start = node.start if node.start <= _LAST_MICROSECOND else 0
        span = Span(node.trace, node.id, node.parent, start, node.end, node.failed, self._platform, "", False)
        span.file, span.kind, span.session = self.file, node.kind, node.session
        span.tokens, span.unknown, span.cost_usd = node.tokens, node.unread_usage, node.cost_usd
        if node.kind == TOOL:
            span.subject = node.name or "tool"
            span.arguments = self._arguments_of(node.input) if self._arguments else None
        else:
            span.subject, span.host, span.call_id = node.model, node.host, node.response_id
            span.tier = node.tier if node.tier in TIERS else ""
        if self._group_key:
            span.group = text_of(node.attributes.get(self._group_key))
            self.key_lists.add(tuple(node.attributes))
        if node.ancestors:
            self.ancestors[key] = node.ancestors
        if node.members:
            self.members[node.trace] = node.members
        if node.doubt:
            self.doubts[key] = node.doubt
        if node.estimated:
            self.estimated.add(key)
        if self._wanted is not None:
            self._keep_attributes(node, self._wanted)
        self._keep(span)

    def _arguments_of(self, given: object) -> dict[str, object] | None:
        arguments = object_in(given)
        if not arguments or self._retain:
            return arguments or None
        return {name: _stand_in(value) for name, value in arguments.items()}

    def _keep_attributes(self, node: Node, wanted: frozenset[str]) -> None:
        """What the node has fields for goes under the keys of OpenTelemetry's conventions."""
        fields = {
            "openinference.project.name": node.project,
            "deployment.environment.name": node.environment,
            "service.name": node.service,
            "gen_ai.agent.name": node.name if node.kind == AGENT else "",
        }
        attributes = {**node.attributes, **{key: value for key, value in fields.items() if value}}
        self.key_lists.add(tuple(attributes))
        if kept := {key: attributes[key] for key in wanted if attributes.get(key) not in (None, "", [])}:
            self.kept.setdefault((node.trace, node.id), {}).update(kept)


def _stand_in(value: object) -> object:
    """A small value of the same type, equal for equal values. That is all that is needed to find a loop."""
    if not isinstance(value, str | list | dict):
        return value
    checksum = str(crc32(msgspec.json.encode(value, order="sorted")))
    if isinstance(value, str):
        return checksum
    return [checksum] if isinstance(value, list) else {checksum: None}


def _absent_page(listing: str, pages: list[tuple[str, Page]]) -> str:
    ids_by_total: dict[int, set[str]] = {}
    for _, page in pages:
        if page.total is not None:
            ids_by_total.setdefault(page.total, set()).update(page.ids)
    # The total may grow from one page to the next, so pages that fall short may still complete each other.
    short = {total: ids for total, ids in ids_by_total.items() if len(ids) < total}
    present = len(set().union(*short.values()))
    if short and present < max(short):
        return f"the pages hold {present:,} of {max(short):,} {listing}"
    held = {row for _, page in pages for row in page.ids}
    if broken := [file for file, page in pages if page.next_id and page.next_id not in held]:
        return f"the page of {listing} after {listed(broken)} is absent"
    open_ended = [file for file, page in pages if page.total is None and page.has_next]
    if open_ended and not any(page.total is None and not page.has_next for _, page in pages):
        return f"no page of {listing} is the last, among {counted(len(open_ended), 'page')} ({listed(open_ended)})"
    return ""
