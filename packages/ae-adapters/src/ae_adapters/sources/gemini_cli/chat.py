"""Scan a chat. A message may be written many times and is never dropped: a rewound call was paid for too."""

import re
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from msgspec import Raw, Struct, field
from msgspec.json import Decoder

from ae_adapters.families.sessions.notes import RESPONSE_USD, generous_usd
from ae_adapters.families.sessions.scanning import NOTHING, Wanted, attempt_in, text_of, value_of
from ae_adapters.families.sessions.threads import (
    Delegation,
    Remark,
    Thread,
    Tool,
    Turn,
    call_of,
    normal_name,
    time_of,
)
from ae_adapters.io.files import read_head
from ae_adapters.reading.attributes import SUBAGENT
from ae_adapters.reading.defects import DAMAGED_RECORD
from ae_adapters.reading.export_file import ExportFile, Unreadable, decoded
from ae_adapters.reading.messages import as_text
from ae_adapters.reading.meter.accounting import THOUGHTS_APART
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.usage import metered
from ae_adapters.reading.notes import Fate, Kind
from ae_kernel.errors import Gather
from ae_kernel.phrases import printable

_MESSAGE_ID = re.compile(rb'"id":\s*"([\w-]+)"')
_FAILED_COMMAND = re.compile(r"(?m)^Exit Code: -?[1-9]")
"""The status of a shell command is a success whatever its exit code."""
_NOT_TYPED = (
    "[Function Response:",
    "<session_context>",
    "<hook_context>",
    "I ran the following shell command:",
    "System: ",
)
_DELEGATORS = ("invoke_agent", "delegate_to_agent")
_AGENTS = ("codebase_investigator", "cli_help", "generalist")
_CANCELLED = b"Request cancelled"
_ROUTING_USD = 0.01

_NO_TOKENS = Kind(
    code="gemini-lost-tokens",
    fate=Fate.LIMIT,
    noun="response without token counts",
    plural="responses without token counts",
    meaning="the true cost is higher",
)
_MERGED = Kind(
    code="gemini-merged-responses",
    fate=Fate.LIMIT,
    noun="message with the tool calls of several responses",
    plural="messages with the tool calls of several responses",
    meaning="it has the tokens of only one, so the true cost is higher",
)
_SIDE_REQUESTS = Kind(
    code="gemini-side-requests",
    fate=Fate.LIMIT,
    noun="prompt to Gemini CLI",
    plural="prompts to Gemini CLI",
    meaning="chats do not record the requests for routing, compression, summaries and loop checks",
)


def usage_of(tokens: dict[str, Any]) -> Metered:
    """The input includes the cached tokens, and the output leaves out the thoughts. Zeros may be left out."""
    return metered({"output": 0} | tokens, "gemini", THOUGHTS_APART)


class ToolCall(Struct, rename="camel", gc=False):
    """A tool call with its result. Its time is that of the result."""

    id: str | None = None
    name: str | None = None
    status: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    args: Raw = NOTHING
    result: Raw = NOTHING


class Record(Struct, rename="camel"):
    """A message, a header with or without messages, or a change to the header."""

    id: str | None = None
    type: str | None = None
    timestamp: str | int | float | None = None
    content: Raw = NOTHING
    model: str | None = None
    tokens: dict[str, Any] | None = None
    tool_calls: list[ToolCall] | None = None
    session_id: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    kind: str | None = None
    messages: list[Raw] | None = None
    change: "Record | None" = field(default=None, name="$set")


_decode = Decoder(Record, strict=False).decode


class _Message(Struct, gc=False):
    """What all copies of one message say, without their texts."""

    line: int
    time: datetime | None
    type: str
    is_copied: bool
    """Whether it first appears in a history that replaces the old one."""
    opens: Turn | None = None
    model: str = ""
    tokens: Metered | None = None
    is_damaged: bool = False
    is_cancellation: bool = False
    text: str = ""
    tools: dict[str, tuple[Tool, Delegation | None, list[Remark]]] = {}


def scan(export: ExportFile, wanted: Wanted) -> list[Thread]:
    """The file's thread."""
    chat = _Chat(export, wanted)
    for number, record in export.records(Record):
        if not isinstance(record, Unreadable):
            chat.take(record, number)
        elif not record.is_cut:  # a line that is still being written is no gap
            chat.take_damaged(record.data, number)
    return [chat.finished()]


def parent_session(path: Path, session_id: str) -> str:
    """A subagent's file lies in a folder named for its parent. An older one lies beside it, and shares its ID."""
    return session_id if path.name.startswith("session-") else printable(path.absolute().parent.name)


class _Chat:
    def __init__(self, export: ExportFile, wanted: Wanted) -> None:
        self._export, self._file, self._wanted = export, export.file, wanted
        self._thread = Thread("", export.name, position=export.position)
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
                self._export.notes.append(DAMAGED_RECORD.at(self._thread.at(place)))
                self.take_damaged(bytes(raw), place)
            else:
                key = _key(message.id or f"{self._thread.id}.{line}.{number}")
                self._merge(message, key, place, is_copied=not is_whole_chat)

    def take_damaged(self, text: bytes, line: int) -> None:
        """A damaged response was still billed. Another copy may have its usage."""
        found = _MESSAGE_ID.search(text, 0, 200)
        if b'"projectHash"' in text[:400] and b'"messages"' in text:
            self._messages[f"{self._file.below} {line}"] = _Message(line, None, "gemini", False, is_damaged=True)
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
            message.is_cancellation = record.type == "info" and _CANCELLED in bytes(record.content)
        message.model = record.model or message.model
        usage = usage_of(record.tokens or {})
        if usage.buckets():
            message.tokens = usage
        elif usage.has_counts or usage.extras:
            message.is_damaged = True
        if self._wanted.content:
            message.text = _spoken(value_of(record.content)) or message.text
        for number, call in enumerate(record.tool_calls or ()):
            tool_key = f"{self._thread.id}.{_key(call.id or f'{key}.{number}')}"
            message.tools[tool_key] = self._tool(call, tool_key, line)

    def _tool(self, call: ToolCall, key: str, line: int) -> tuple[Tool, Delegation | None, list[Remark]]:
        tool = Tool(key, time_of(call.timestamp), call.name or "unknown", call.status in ("error", "cancelled"))
        if self._wanted.arguments:
            self._wanted.note_arguments(tool, call.args)
        if self._wanted.effects and call.result != NOTHING and (attempt := attempt_in(tool.name, value_of(call.args))):
            output = _result(value_of(call.result))
            tool.effect = attempt.effect(output, tool.failed or bool(_FAILED_COMMAND.search(output)))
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
        thread.id = thread.id or _key(self._file.below)
        thread.folder = _project_root(self._export) if self._wanted.repository else ""
        before: list[_Message] = []
        for key, message in self._messages.items():
            if message.opens:
                thread.turns.append(message.opens)
                self._remark("prompt", message)
            elif message.tokens or (message.type == "gemini" and (message.tools or not message.is_copied)):
                if not thread.turns:
                    thread.turns.append(Turn(key, message.line, message.time, self._project))
                self._add_response(key, message, before)
            elif message.type == "error" and thread.turns:
                thread.turns[-1].failed = True
                self._remark("error", message)
            elif message.is_cancellation and thread.turns:
                thread.turns[-1].interrupted = True
            before.append(message)
        prompts = sum(bool(turn.calls) for turn in thread.turns)
        if prompts and not thread.agent:
            thread.notes.append(_SIDE_REQUESTS.at(count=prompts, usd=prompts * _ROUTING_USD))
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
            turn.calls.append(call_of(key, message.time, message.model or "unknown", message.tokens))
            if self._thread.position == "message" and (merged := _further_responses(message)):
                self._understated(_MERGED, turn, message, merged)
        elif message.is_damaged:
            turn.lost_at.append(message.line)
        elif not message.is_copied and not _continues_response(before):
            self._understated(_NO_TOKENS, turn, message, 1)

    def _understated(self, kind: Kind, turn: Turn, message: _Message, responses: int) -> None:
        each_usd = 2 * generous_usd(turn.calls[-1].tokens) if turn.calls else RESPONSE_USD
        self._thread.note(kind, message.line, responses * each_usd)
        if turn.calls:
            turn.calls[-1].partial = True


def _project_root(chat: ExportFile) -> str:
    """A chat records only a hash of its working folder. Newer versions name that in a file beside `chats`."""
    chats = next((folder for folder in chat.file.path.absolute().parents[:2] if folder.name == "chats"), None)
    if chats is None or not chat.has_beside(marker := chats.with_name(".project_root")):
        return ""
    return (Gather()(read_head, marker) or b"").decode(errors="replace").strip().partition("\n")[0]


def _key(recorded: str) -> str:
    return normal_name(recorded) or "unnamed"


def _continues_response(before: list[_Message]) -> bool:
    """A notice splits a response in two messages, of which the first has the tokens."""
    last = next((message for message in reversed(before) if message.type not in ("info", "warning", "error")), None)
    return last is not None and last is not before[-1] and last.tokens is not None


def _further_responses(message: _Message) -> int:
    times = sorted(tool.time for tool, _, _ in message.tools.values() if tool.time)
    return sum((later - earlier).total_seconds() > 1 for earlier, later in pairwise(times))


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
