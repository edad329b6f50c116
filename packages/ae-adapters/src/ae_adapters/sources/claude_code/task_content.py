"""Find where each task's records are, and read its content from them when it is asked for."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Raw, Struct

from ae_adapters.families.sessions.scanning import NOTHING
from ae_adapters.io.folders import File
from ae_adapters.io.formats.json_text import whole_characters
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.content import TaskContent, changed_since_opened
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.reading.export_file import open_export
from ae_adapters.reading.messages import as_text, result_text
from ae_adapters.sources.claude_code import content
from ae_adapters.sources.claude_code.fields import Block, Record, decoded, records_of
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.transcript import Transcript

_CLIENT_MARKUP = re.compile(r"\x1b\[[0-9;]*m|</?tool_use_error>")
_RUN_NOTE = (
    "The output of claude -p does not hold the prompt. Read the session's transcript instead, or run with "
    "--input-format stream-json and --replay-user-messages."
)
_MIDWAY_NOTE = "The transcript begins in the middle of earlier work, whose steps come first and count for this task."
_NO_PROMPT_NOTE = "The transcript does not hold the prompt that began this work. Add the earlier session's file."


class _Stretch(NamedTuple):
    """Records of one file, by their numbers."""

    file: File
    numbers: range
    prompt_id: str = ""
    """The ID of the prompt with which it begins, if it is a turn of a session."""


class _Places(Struct):
    """One task's records."""

    turns: list[_Stretch] = []
    """In order. A fork repeats some of them."""
    subagents: dict[str, list[_Stretch]] = {}
    """By the ID of the tool call that delegated, which is empty if it is unknown."""
    previous_turn: _Stretch | None = None
    next_turn: _Stretch | None = None
    starts_midway: bool = False
    """Whether calls from before the first prompt are charged to it."""


def _index_of(pieces: Sequence[tuple[File, Transcript]], ledger: Ledger) -> dict[str, _Places]:
    """The places of each task."""
    index: dict[str, _Places] = defaultdict(_Places)
    prompts: set[str] = set()
    paths = {id(transcript): file for file, transcript in pieces}
    for file, tasks in ledger.sessions:
        _add_session(index, paths[id(file)], file, tasks, ledger, prompts)
    for file, spells in ledger.spells:
        if not file.agent.startswith("acompact"):
            ends = [*(line for line, _, _ in spells[1:]), file.records + 1]
            for (line, parent, task), end in zip(spells, ends, strict=True):
                stretch = _Stretch(paths[id(file)], range(line, end))
                index[task].subagents.setdefault(parent, []).append(stretch)
    return index


def _add_session(
    index: dict[str, _Places], path: File, file: Transcript, tasks: list[str], ledger: Ledger, prompts: set[str]
) -> None:
    """`prompts` are those of older files. A turn that a fork copied belongs to the task that paid for it."""
    payers: dict[int, set[str]] = defaultdict(set)
    for call in file.calls:
        payers[call.prompt].add(ledger.calls[call.id][1])
    before, *turns = _stretches(path, file)
    if tasks[0] in payers[-1]:
        index[tasks[0]].turns.append(before)
        index[tasks[0]].starts_midway = not file.is_run
    for number, (prompt, turn) in enumerate(zip(file.prompts, turns, strict=True)):
        task = tasks[number]
        if task in payers[number] or not (payers[number] or prompt.id in prompts):
            index[task].turns.append(turn)
        if number and tasks[number - 1] != task and not file.is_run:
            earlier = index[tasks[number - 1]]
            earlier.next_turn = earlier.next_turn or turn
            index[task].previous_turn = index[task].previous_turn or turns[number - 1]
        prompts.add(prompt.id)


def _stretches(path: File, file: Transcript) -> Iterator[_Stretch]:
    """What comes before the first prompt, and then each turn."""
    ends = [*(prompt.line for prompt in file.prompts), file.records + 1]
    yield _Stretch(path, range(1, ends[0]))
    for prompt, end in zip(file.prompts, ends[1:], strict=True):
        yield _Stretch(path, range(prompt.line, max(end, prompt.line + 1)), "" if file.is_run else prompt.id)


class ContentReader:
    """Keeps the records of one session's file and of one subagent's, since neighbouring tasks share them."""

    def __init__(self, pieces: Sequence[tuple[File, Transcript]], ledger: Ledger, options: ReadOptions) -> None:
        self._index, self._options = _index_of(pieces, ledger), options
        self._session = lru_cache(maxsize=1)(self._numbered)
        self._subagent = lru_cache(maxsize=1)(self._numbered)

    def content_of(self, task_id: str) -> TaskContent:
        """Raises `EvidenceError` if a file is gone or was rewritten."""
        places = self._index[task_id]
        earlier = _Places(turns=[places.previous_turn] if places.previous_turn else [])
        before, story = _Story(self, earlier), _Story(self, places)
        for turn in earlier.turns:
            before.tell(self._turn(turn), subagent=False)
        for turn in places.turns:
            story.tell(self._turn(turn), subagent=False)
        story.tell_other_subagents(as_main=not places.turns)
        following = next(self._turn(places.next_turn), None) if places.next_turn else None
        next_prompt = _typed(following) if following else ""
        return story.builder.build(before=before.builder, next_prompt=next_prompt, note=_note(story, places))

    def subagent_records(self, stretch: _Stretch) -> Iterator[Record]:
        """The records of a stretch of a subagent's file."""
        return _within(self._subagent(stretch.file), stretch.numbers)

    def _turn(self, turn: _Stretch) -> Iterator[Record]:
        records = self._session(turn.file)
        if turn.prompt_id:
            first_ids = [record.uuid for record in _within(records, turn.numbers[:1])]
            if turn.prompt_id not in first_ids and None not in first_ids:
                raise changed_since_opened(turn.file.name)
        return _within(records, turn.numbers)

    def _numbered(self, file: File) -> list[tuple[int, Record]]:
        with open_export(file, self._options, bool) as export:
            return [(at, record) for at, record in records_of(export, Record) if isinstance(record, Record)]


def _within(records: list[tuple[int, Record]], numbers: range) -> Iterator[Record]:
    start, stop = (bisect_left(records, number, key=itemgetter(0)) for number in (numbers.start, numbers.stop))
    return (record for _, record in records[start:stop])


class _Story:
    """Tells a builder what the records say. What a fork or a progress record repeats is told once."""

    def __init__(self, reader: ContentReader, places: _Places) -> None:
        self.builder = ContentBuilder()
        self.is_run = False
        self._reader, self._subagents = reader, dict(places.subagents)
        self._prompt_ids = {turn.prompt_id for turn in places.turns}
        self._told: set[str] = set()
        self._last_response: str | None = None

    def tell(self, records: Iterable[Record], subagent: bool) -> None:
        """Take in records of the main conversation or of a subagent."""
        for record in records:
            if record.data and isinstance(echo := record.data.message, Record):
                self._record(echo, subagent=True)
            else:
                self._record(record, subagent or bool(record.is_sidechain or record.run_parent))

    def tell_other_subagents(self, as_main: bool) -> None:
        """Those that no tool call began. Without its session, a subagent's own conversation is the task."""
        while self._subagents:
            for stretch in self._subagents.pop(next(iter(self._subagents))):
                records = list(self._reader.subagent_records(stretch))
                if as_main:
                    for record in records:
                        self._record(record, subagent=False)
                elif not _is_warm_up(records):
                    self.tell(records, subagent=True)

    def _is_new(self, key: str | None) -> bool:
        if key in self._told:
            return False
        if key:
            self._told.add(key)
        return True

    def _record(self, record: Record, subagent: bool) -> None:
        self.is_run = self.is_run or bool(record.run_session_id and not record.session_id)
        if not self._is_new(record.uuid):
            return
        if record.type == "assistant":
            self._response(record, subagent)
        elif record.type == "user":
            self._user(record, subagent)
        elif record.type == "result":
            self._run_result(record)
        elif record.attachment and record.attachment.command_mode == "prompt" and not subagent:
            self.builder.prompt(content.as_typed([_text_of(record.attachment.prompt)]))

    def _response(self, record: Record, subagent: bool) -> None:
        if not (message := record.message):
            return
        if record.is_api_error_message or record.error != NOTHING:
            self.builder.error("\n".join(_texts(record)) or "The model call failed.", subagent=subagent)
            return
        if isinstance(message.content, str):
            self._said(message.content, message.id, subagent)
        for block in _blocks(record):
            if block.type == "text":
                self._said(as_text(_value(block.text)), message.id, subagent)
            elif block.type in ("tool_use", "server_tool_use"):
                self._tool_use(block, message.id, subagent)

    def _said(self, text: str, response: str | None, subagent: bool) -> None:
        if text in ("No response requested.", "(no content)") or (subagent and not self._is_new(f"{response} {text}")):
            return
        self.builder.message(text, subagent=subagent, continues=bool(response) and response == self._last_response)
        if not subagent:
            self._last_response = response

    def _tool_use(self, block: Block, response: str | None, subagent: bool) -> None:
        recorded = block.id or ""
        key = recorded if recorded.startswith("toolu_") else f"{response}:{recorded}"
        if recorded and not self._is_new(key):
            return
        self.builder.tool(recorded, block.name or "tool", _value(block.input), subagent=subagent)
        for stretch in self._subagents.pop(key, ()):
            self.tell(self._reader.subagent_records(stretch), subagent=True)

    def _user(self, record: Record, subagent: bool) -> None:
        results = [block for block in _blocks(record) if block.type == "tool_result"]
        for block in results:
            text = _CLIENT_MARKUP.sub("", content.without_reminders(_text_of(block.content)))
            rejected = text.startswith(content.REJECTED)
            self.builder.result(block.tool_use_id or "", text, failed=bool(block.is_error), rejected=rejected)
        if subagent or record.is_meta or record.is_compact_summary:
            return
        opening = next(iter(_texts(record)), "").lstrip()
        is_human = not record.origin or record.origin.kind in (None, "human")
        is_local_command = opening.startswith(content.COMMAND) and record.uuid not in self._prompt_ids
        if opening.startswith(content.INTERRUPTION):
            self.builder.interruption()
        elif is_human and not (results or is_local_command or opening.startswith(content.ASIDE + content.OTHER_TURN)):
            self.builder.prompt(_typed(record))

    def _run_result(self, record: Record) -> None:
        text = as_text(_value(record.result)).strip()
        if record.is_failed_result():
            self.builder.error(text or f"The run ended with {record.subtype}.")
        elif not self.builder.answer.endswith(text):
            self.builder.message(text)


def _note(story: _Story, places: _Places) -> str:
    if story.builder.request:
        return _MIDWAY_NOTE if places.starts_midway else ""
    return _RUN_NOTE if story.is_run else _NO_PROMPT_NOTE


def _is_warm_up(records: list[Record]) -> bool:
    """That has nothing to do with the task."""
    prompts = [_typed(record) for record in records if record.type == "user"]
    return prompts[:1] in ([], [content.WARM_UP])


def _typed(record: Record) -> str:
    attached = [f"[{block.type}]" for block in _blocks(record) if block.type in ("image", "document")]
    return content.as_typed([*_texts(record), *attached])


def _blocks(record: Record) -> list[Block]:
    return record.message.content if record.message and isinstance(record.message.content, list) else []


def _texts(record: Record) -> list[str]:
    if record.message and isinstance(record.message.content, str):
        return [record.message.content]
    return [as_text(_value(block.text)) for block in _blocks(record) if block.type == "text"]


def _text_of(raw: Raw) -> str:
    """A text exactly as it is, even if it reads as JSON, or the text of a list of blocks."""
    value = _value(raw)
    return value if isinstance(value, str) else result_text(value)


def _value(raw: Raw) -> Any:
    """The client may cut a long output in the middle of a character."""
    return decoded(whole_characters(bytes(raw)), object, None)
