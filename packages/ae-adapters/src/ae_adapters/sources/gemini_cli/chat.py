"""Scan a chat. A message may be written many times and is never dropped: a rewound call was paid for too."""

import re
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, Literal

from msgspec import Struct
from msgspec.json import Decoder

from ae_adapters.families.sessions.records import Call, Delegation, Remark, Thread, Tokens, Tool, Turn, time_of
from ae_adapters.families.sessions.scanning import NOTHING, Wanted, damage_of, decoded, records_in, text_of, value_of
from ae_adapters.io.folders import File
from ae_adapters.io.formats.json_text import json_errors
from ae_adapters.io.formats.logs import cleaned
from ae_adapters.reading.attributes import SUBAGENT
from ae_adapters.reading.messages import as_text
from ae_adapters.sources.gemini_cli.records import Record, ToolCall
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable

_decode = Decoder(Record).decode
_DOCUMENT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{[ \t\r]*\n")
_MESSAGE_ID = re.compile(rb'"id":\s*"([\w-]+)"')
_NOT_TYPED = (
    "[Function Response:",
    "<session_context>",
    "<hook_context>",
    "I ran the following shell command:",
    "System: ",
)
_DELEGATORS = ("invoke_agent", "delegate_to_agent")
_AGENTS = ("codebase_investigator", "cli_help", "generalist")
_NO_TOKENS = "A response has no token counts, so the true cost is higher"
_MERGED = "A message holds the tool calls of several responses and the tokens of one, so the true cost is higher"


class _Message(Struct, gc=False):
    """What all copies of one message say, without their texts."""

    line: int
    time: datetime | None
    type: str
    is_copied: bool
    """Whether it first appears in a history that replaces the old one."""
    opens: Turn | None = None
    model: str = ""
    tokens: Tokens | None = None
    is_damaged: bool = False
    text: str = ""
    tools: dict[str, tuple[Tool, Delegation | None, list[Remark]]] = {}


def scan(stream: BinaryIO, file: File, wanted: Wanted) -> list[Thread]:
    """The file's thread. Raises `EvidenceError` for a JSON object that is cut off or damaged."""
    chat = _Chat(file, wanted)
    is_document = _DOCUMENT.match(stream.read(64))
    stream.seek(0)
    if is_document:
        data = cleaned(stream.read())
        with json_errors(data, file.name):
            chat.take(_decode(data), 1)
    else:
        for number, text, record in records_in(stream, _decode):
            if record is None:
                chat.take_damaged(text, number)
            else:
                chat.take(record, number)
    return [chat.finished()]


def parent_session(path: Path, session_id: str) -> str:
    """A subagent's file lies in a folder named for its parent. An older one lies beside it, and shares its ID."""
    return session_id if path.name.startswith("session-") else printable(path.absolute().parent.name)


class _Chat:
    def __init__(self, file: File, wanted: Wanted) -> None:
        self._file, self._wanted = file, wanted
        self._thread = Thread("", file.name)
        self._project = ""
        self._messages: dict[str, _Message] = {}

    def take(self, record: Record, line: int) -> None:
        if record.session_id and not self._thread.id:
            self._begin(record, record.session_id)
        if record.id:
            self._merge(record, _key(record.id), line, is_copied=False)
        is_whole_chat = bool(record.messages)
        if is_whole_chat:
            self._thread.position = "message"
        for number, raw in enumerate((record.change or record).messages or (), 1):
            place = number if is_whole_chat else line
            message = decoded(raw, _decode)
            if message is None:
                self.take_damaged(bytes(raw) + b"\n", place)
            else:
                key = _key(message.id or f"{self._thread.id}.{line}.{number}")
                self._merge(message, key, place, is_copied=not is_whole_chat)

    def take_damaged(self, text: bytes, line: int) -> None:
        """A damaged response was still billed. Another copy may have its usage."""
        self._thread.doubt(damage_of(text), line)
        found = _MESSAGE_ID.search(text, 0, 200)
        if b'"projectHash"' in text[:400] and b'"messages"' in text:
            self._messages[f"{self._file.name} {line}"] = _Message(line, None, "gemini", False, is_damaged=True)
        elif found and b'"gemini"' in text[:200]:
            self._messages.setdefault(found[1].decode(), _Message(line, None, "gemini", False)).is_damaged = True

    def _begin(self, header: Record, session_id: str) -> None:
        thread = self._thread
        thread.id, thread.start = _key(session_id), time_of(header.start_time)
        self._project = header.project_hash or ""
        if header.kind == "subagent":
            thread.agent, thread.parent = SUBAGENT, parent_session(self._file.path, thread.id)
            thread.id = _key(self._file.path.name.partition(".json")[0])

    def _merge(self, record: Record, key: str, line: int, is_copied: bool) -> None:
        message = self._messages.get(key)
        if message is None:
            message = self._messages[key] = _Message(line, time_of(record.timestamp), record.type or "", is_copied)
            if record.type == "user" and not is_copied and (text := _typed(value_of(record.content))) is not None:
                message.opens = Turn(key, line, message.time, self._project)
                self._wanted.note_prompt(message.opens, text)
        message.model = record.model or message.model
        if record.tokens and any(tokens := record.tokens.buckets()):
            message.tokens = tokens
        if self._wanted.content:
            message.text = _spoken(value_of(record.content)) or message.text
        for number, call in enumerate(record.tool_calls or ()):
            tool_key = f"{self._thread.id}.{_key(call.id or f'{key}.{number}')}"
            message.tools[tool_key] = self._tool(call, tool_key, line)

    def _tool(self, call: ToolCall, key: str, line: int) -> tuple[Tool, Delegation | None, list[Remark]]:
        tool = Tool(key, time_of(call.timestamp), call.name or "unknown", call.status in ("error", "cancelled"))
        if self._wanted.arguments:
            self._wanted.note_arguments(tool, call.args)
        delegation = None
        if call.agent_id or tool.name in _DELEGATORS or tool.name in _AGENTS:
            arguments = value_of(call.args)
            named = arguments.get("agent_name") if isinstance(arguments, dict) else None
            agent = tool.name if tool.name not in _DELEGATORS else text_of(named) or SUBAGENT
            delegation = Delegation(key, line, None, agent, call.agent_id or "")
        remarks = []
        if self._wanted.content:
            result = _result(value_of(call.result)) if call.result != NOTHING else ""
            remarks.append(Remark("tool", as_text(value_of(call.args)), key, tool.name))
            remarks.append(Remark("result", result, key, failed=tool.failed))
        return tool, delegation, remarks

    def finished(self) -> Thread:
        thread = self._thread
        thread.id = thread.id or _key(self._file.name)
        before: list[_Message] = []
        for key, message in self._messages.items():
            if message.opens:
                thread.turns.append(message.opens)
                self._remark("prompt", message)
            elif message.type == "gemini" and (message.tokens or message.tools or not message.is_copied):
                if not thread.turns:
                    thread.turns.append(Turn(key, message.line, message.time, self._project))
                self._add_response(key, message, before)
            elif message.type == "error" and thread.turns:
                self._remark("error", message)
            before.append(message)
        return thread

    def _remark(self, kind: Literal["prompt", "message", "error"], message: _Message) -> None:
        if message.text:
            self._thread.turns[-1].remarks.append(Remark(kind, message.text))

    def _add_response(self, key: str, message: _Message, before: list[_Message]) -> None:
        turn = self._thread.turns[-1]
        turn.answered = True
        self._remark("message", message)
        for tool, delegation, remarks in message.tools.values():
            turn.tools.append(tool)
            turn.remarks += remarks
            if delegation:
                delegation.time = turn.time
                turn.delegations.append(delegation)
        if message.tokens:
            turn.calls.append(Call(key, message.time, message.model or "unknown", message.tokens))
            if self._thread.position == "message" and _spans_responses(message):
                self._understated(_MERGED, turn, message)
        elif message.is_damaged:
            turn.lost_at.append(message.line)
        elif not message.is_copied and not _continues_response(before):
            self._understated(_NO_TOKENS, turn, message)

    def _understated(self, sentence: str, turn: Turn, message: _Message) -> None:
        self._thread.doubt(sentence, message.line)
        if turn.calls:
            turn.calls[-1].partial = True


def _key(recorded: str) -> str:
    return normal_id(printable(recorded)) or "unnamed"


def _continues_response(before: list[_Message]) -> bool:
    """A notice splits a response in two messages, of which the first has the tokens."""
    last = next((message for message in reversed(before) if message.type not in ("info", "warning", "error")), None)
    return last is not None and last is not before[-1] and last.tokens is not None


def _spans_responses(message: _Message) -> bool:
    times = sorted(tool.time for tool, _, _ in message.tools.values() if tool.time)
    return any((later - earlier).total_seconds() > 1 for earlier, later in pairwise(times))


def _typed(content: Any) -> str | None:
    """The text of a user's message, unless the program wrote it."""
    parts = content if isinstance(content, list) else [content]
    if any(isinstance(part, dict) and "functionResponse" in part for part in parts):
        return None
    text = text_of(parts)
    return None if text.lstrip().startswith(_NOT_TYPED) or text.strip() == "Please continue." else text


def _spoken(content: Any) -> str:
    parts = content if isinstance(content, list) else [content]
    return text_of([part for part in parts if not (isinstance(part, dict) and part.get("thought"))])


def _result(parts: Any) -> str:
    match parts:
        case [{"functionResponse": {"response": {"output": text} | {"error": text}}}, *_]:
            return as_text(text)
    return as_text(parts)
