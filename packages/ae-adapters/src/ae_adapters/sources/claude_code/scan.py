"""Reduce the records of one file to a `Transcript`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from zlib import crc32

from ae_adapters.families.sessions.changes import CHANGE, Attempt, Effect
from ae_adapters.families.sessions.notes import COMPACTION, COMPACTION_USD, RESPONSE_USD, generous_usd
from ae_adapters.families.sessions.scanning import NOTHING, attempt_in
from ae_adapters.families.sessions.threads import Tool
from ae_adapters.io.formats.json_text import whole_characters
from ae_adapters.reading.export_file import Unreadable
from ae_adapters.reading.messages import result_text
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.notes import Kind
from ae_adapters.reading.tasks import Request
from ae_adapters.sources.claude_code import content, notes
from ae_adapters.sources.claude_code.fields import (
    Block,
    Handover,
    Message,
    ProgressData,
    Record,
    decoded,
)
from ae_adapters.sources.claude_code.relays import Responses, row_key
from ae_adapters.sources.claude_code.runs import Runs
from ae_adapters.sources.claude_code.transcript import (
    NO_TIME,
    Call,
    Delegation,
    Prompt,
    Result,
    Transcript,
    search_of,
    totals_of,
)
from ae_adapters.sources.claude_code.usage import plain_buckets, usage_of

_DELEGATING = frozenset(("Task", "Agent", "Workflow"))
_HANDING_OVER = _DELEGATING | {"Skill", "SendMessage"}  # a skill may run as a subagent, and a message wakes one
_NOTED = frozenset(("system", "ai-title", "attachment", "result", "cost-state"))
_RESPONSE_ID = re.compile(rb'"id":\s*"(msg_\w+)"')
_NO_MESSAGE, _NO_HANDOVER = Message(), Handover()


class Scan:
    """One pass over one file. Every record goes through `feed`, so the common paths do little."""

    def __init__(self, transcript: Transcript, request: Request) -> None:
        self._file = transcript
        self._joins_follow_ups = request.options.task_unit == "request"
        self._notes_effects = request.options.task_unit == CHANGE
        self._attempts: dict[str | None, Attempt] = {}
        """By the ID of the tool call. The person's own shell command has none."""
        self._keeps_arguments, self._keeps_values = request.detail, request.options.retain_arguments
        self._noted: set[tuple[str, str]] = set()
        self._calls: dict[str | None, Call] = {}
        self._last_call: Call | None = None
        self._last_main_call: Call | None = None
        self._last_usage = NOTHING
        self._tools: dict[str, Tool] = {}
        self._delegations: dict[str, Delegation] = {}
        self._by_prompt: dict[str, list[Delegation]] = {}
        self._sessions: dict[str | None, None] = {}
        self._seen: set[str] = set()
        self._threads: dict[str | None, str] = {}
        self._command: Prompt | None = None
        self._has_main = self._has_side = False
        self._runs = Runs(transcript)
        self._responses = Responses()

    def feed(self, records: Iterable[tuple[int, Record | Unreadable]]) -> None:
        """Read the whole file into the transcript."""
        file, sessions, threads = self._file, self._sessions, self._threads
        line = 0
        for line, record in records:
            if isinstance(record, Unreadable):
                self._damaged(record, line)
                continue
            kind = record.type
            if record.run_session_id and not record.session_id and not sessions:
                self._run_record(record, line)
            elif kind == "assistant" or kind == "user":
                sessions[record.session_id] = None
                if (time := record.timestamp) is not None:
                    file.end = record.timestamp = time if time.tzinfo is UTC else _in_utc(time)
                    if file.start is NO_TIME:
                        file.start = file.end
                if record.is_sidechain or file.is_subagent:
                    self._side_record(record, line)
                    continue
                self._has_main = True
                if kind == "assistant":
                    self._response(record, line, "", True)
                elif not self._results(record):
                    self._user_text(record, line)
            elif record.data and record.data.type == "agent_progress":
                self._progress(record, record.data, line)
            elif kind in _NOTED or threads:
                self._other(record, line)
        file.records = line
        self._finish()

    def _damaged(self, record: Unreadable, line: int) -> None:
        """A damaged response was still billed. Another row of the same response may have its usage."""
        if not record.is_cut and (response := _RESPONSE_ID.search(record.data)):
            lost = Record(type="assistant", message=Message(id=response[1].decode()))
            self._response(lost, line, "", main=not self._file.is_subagent)

    def _finish(self) -> None:
        file = self._file
        self._runs.finish()
        file.recorded_sessions += filter(None, self._sessions)
        file.is_subagent = file.is_subagent or (self._has_side and not self._has_main)

    def _run_record(self, record: Record, line: int) -> None:
        record.timestamp = record.timestamp and _in_utc(record.timestamp)
        self._runs.feed(record, line)
        if record.type == "assistant":
            self._response(record, line, self._tool_id(record.run_parent))
        elif record.type == "user":
            self._results(record)

    def _other(self, record: Record, line: int) -> None:
        if self._threads:
            self._thread(record)
        if record.type == "system" and record.subtype == "compact_boundary":
            self._note(COMPACTION, record.uuid, line, COMPACTION_USD)
        elif record.type == "system" and record.subtype == "away_summary":
            self._note(notes.RECAP, record.uuid, line, notes.RECAP_USD)
        elif record.type == "ai-title":
            self._note(notes.TITLE, self._file.session, line, notes.TITLE_USD)
        elif record.attachment and record.attachment.command_mode == "prompt":
            self._note(notes.QUEUED, record.uuid, line)
        elif record.type == "result" and not self._sessions:
            self._run_record(record, line)
        elif record.type == "cost-state" and not self._file.is_run:
            self._cost_state(record, line)

    def _cost_state(self, record: Record, line: int) -> None:
        file = self._file
        state = Result(
            id=self._place(line),
            line=line,
            session=record.session_id or file.session,
            totals=totals_of(record.model_usage),
            cost_usd=record.session_cost_usd,
            calls=(0, len(file.calls)),
        )
        file.results.append(state)

    def _note(self, kind: Kind, key: str | None, line: int, usd: float = 0.0) -> None:
        key = key or self._place(line)
        if (kind.code, key) not in self._noted:
            self._noted.add((kind.code, key))
            self._file.note(kind, key, line, usd)

    def _place(self, line: int) -> str:
        """Stands in for an ID that a record lacks."""
        return f"{self._file.agent or self._file.session}:{line}"

    def _tool_id(self, recorded: str | None) -> str:
        return tool.key if (tool := self._tools.get(recorded or "")) else ""

    def _user_text(self, record: Record, line: int) -> None:
        if record.is_meta or record.is_compact_summary or not record.message:
            return
        blocks = content.texts(record.message.content)
        text, key = blocks[0].lstrip() if blocks else "", record.uuid or self._place(line)
        if text.startswith(content.INTERRUPTION):
            self._file.is_interrupted = True
            self._stop()
        if key in self._seen or text.startswith(content.ASIDE):
            return
        self._seen.add(key)
        self._command = self._last_call = None
        if self._notes_effects and text.startswith("<bash-"):
            self._own_command(text)
        if text.startswith(content.OTHER_TURN) or (record.origin and record.origin.kind not in (None, "human")):
            return
        follows_up = self._joins_follow_ups and content.only_follows_up(record.message.content)
        prompt = Prompt(key, line, record.timestamp, follows_up)
        if text.startswith(content.COMMAND):
            self._command = prompt  # a task only if the model answers it
        else:
            self._file.prompts.append(prompt)

    def _own_command(self, text: str) -> None:
        """The person's shell command is one record, and its output the next."""
        attempt = self._attempts.pop(None, None)
        if text.startswith("<bash-input>"):
            if attempt := attempt_in("Bash", text.removeprefix("<bash-input>").partition("</bash-input>")[0]):
                self._attempts[None] = attempt
        elif attempt and self._file.prompts and attempt.effect(text, failed=not attempt.is_quiet) is Effect.COMMIT:
            self._file.prompts[-1].is_committed = True

    def _stop(self) -> None:
        """The user broke off the latest prompt."""
        call = self._last_main_call
        if call and call.prompt == len(self._file.prompts) - 1:
            call.is_stopped = True

    def _side_record(self, record: Record, line: int) -> None:
        """A subagent's record, in a file of its own or among its session's records."""
        file, parent = self._file, ""
        if not self._has_side:
            self._has_side, file.agent = True, file.agent or record.agent_id or ""
            file.prompt_digest = _first_message(record)
        if self._has_main:
            parent = self._thread(record)
        if record.type == "assistant":
            self._response(record, line, parent)
        else:
            self._results(record)

    def _thread(self, record: Record) -> str:
        """The tool call that began this record's sidechain."""
        parent = self._threads.get(record.parent_uuid or record.agent_id, "")
        if not parent and not record.parent_uuid and (digest := _first_message(record)):
            same = self._by_prompt.get(digest, [])
            while same and same[-1].covered:
                same.pop()
            if delegation := next((d for d in reversed(same) if d.expects_transcript and not d.covered), None):
                delegation.covered, parent = True, delegation.key
        if record.uuid and record.is_sidechain:
            self._threads[record.uuid] = parent
        return parent

    def _progress(self, record: Record, data: ProgressData, line: int) -> None:
        if delegation := self._delegations.get(record.progress_of or ""):
            delegation.target, delegation.expects_transcript = data.agent_id or delegation.target, True
        if isinstance(inner := data.message, Record):
            if inner.type == "assistant":
                time = inner.timestamp or record.timestamp
                inner.timestamp = time and _in_utc(time)
                self._response(inner, line, self._tool_id(record.progress_of), echo=True)
            else:
                self._results(inner)

    def _response(self, record: Record, line: int, parent: str, main: bool = False, echo: bool = False) -> None:
        message = record.message or _NO_MESSAGE
        call = self._calls.get(message.id)
        # Most rows after a response's first repeat its usage and bring only another block.
        repeats = call and message.usage == self._last_usage and call is self._last_call and call.final
        if not (call and repeats and call.parent == parent):
            call = self._counted(record, message, line, parent, main, echo)
        if call and type(blocks := message.content) is list:
            for block in blocks:
                if block.type == "tool_use":
                    self._tool_use(block, call, line, record.timestamp)

    def _counted(self, record: Record, message: Message, line: int, parent: str, main: bool, echo: bool) -> Call | None:
        key = (message.id or record.request_id or record.uuid or "").strip() or self._place(line)
        file, model, tokens = self._file, message.model or "", plain_buckets(message.usage)
        usage = None if tokens else usage_of(message.usage, model)
        tokens, extras = (usage.buckets(), usage.extras) if usage else (tokens, None)
        if model == "<synthetic>" or (record.is_api_error_message and not tokens):
            self._unbilled(record, key, line, parent)
            return None
        if usage:
            model = usage.billed_name(model)
        call, message_id = self._calls.get(key), key
        row = "" if record.request_id else record.uuid or ""
        is_in_doubt = bool(call and row and call.row)
        if call and is_in_doubt:
            prompt = len(file.prompts) - 1 + bool(main and self._command)
            is_last = bool(message.stop_reason and tokens)
            alone = Call(key, model, tokens, is_last, line, None, prompt, parent, [], echo, row)
            call, key = self._responses.continued(call, message_id, alone), row_key(message_id, row)
        if call:
            call.absorb(model, tokens, bool(message.stop_reason), extras)
        else:
            if main and self._command:
                file.prompts.append(self._command)
                self._command = None
            final = bool(message.stop_reason and tokens)
            call = Call(key, model, tokens, final, line, record.timestamp, len(file.prompts) - 1, parent, [], echo, row)
            call.extras = extras
            if main:
                self._last_main_call = call
            file.calls.append(call)
        self._calls[message_id] = call
        if is_in_doubt:
            self._responses.note(message_id, row, call, len(file.prompts))
        self._last_call, self._last_usage = call, message.usage
        if usage and extras:
            self._iterations(record, usage, call)
            self._searches(extras.units.pop("web_searches", 0), call)
        return call

    def _unbilled(self, record: Record, key: str, line: int, parent: str) -> None:
        """A row that the client wrote: an API error, a filler or the text of an interrupted response."""
        file = self._file
        if record.is_api_error_message or record.error != NOTHING:
            prompt = len(file.prompts) - 1
            file.calls.append(Call(key, "", None, True, line, record.timestamp, prompt, parent, [], failed=True))
        elif record.message and content.texts(record.message.content) not in (["No response requested."], []):
            self._note(notes.CLIENT_RESPONSE, key, line, RESPONSE_USD)

    def _iterations(self, record: Record, usage: Metered, call: Call) -> None:
        """Each is a call of its own, since a run's totals list it under its own model."""
        for step in usage.steps:
            named = step.model or (record.advisor_model if step.kind == "advisor_message" else "") or ""
            model = call.model if step.kind == "compaction" and not named else step.usage.billed_name(named)
            key = f"{call.id}:{step.kind}:{step.number}"
            new = Call(key, model, None, False, call.line, call.time, call.prompt, call.parent, [], call.echo)
            new.is_apart = True
            own = self._calls.setdefault(key, new)
            if own is new:
                self._file.calls.append(own)
            own.absorb(model, step.usage.buckets(), True, step.usage.extras)
            own.declined = step.was_declined
            if own.declined and not step.usage.output:
                self._note(notes.DECLINED, key, call.line, generous_usd(own.tokens))

    def _searches(self, count: int, call: Call) -> None:
        if not count:
            return
        new = search_of(call, call.time, count)
        tool = self._tools.setdefault(new.key, new)
        if tool is new:
            call.tools.append(tool)
        tool.calls = max(tool.calls, count)

    def _tool_use(self, block: Block, call: Call, line: int, time: datetime | None) -> None:
        recorded, name = block.id or f"tool-{len(call.tools)}", block.name or ""
        # Some gateways number tool calls afresh in each response.
        key = recorded if recorded.startswith("toolu_") else f"{call.id}:{recorded}"
        if recorded in self._tools and self._tools[recorded].key == key:
            return
        tool = self._tools[recorded] = Tool(key, time, name)
        call.tools.append(tool)
        if self._keeps_arguments:
            tool.arguments = content.arguments_of(block.input, self._keeps_values)
            tool.digest = crc32(memoryview(block.input))
        if self._notes_effects and (attempt := attempt_in(name, decoded(block.input, object, None))):
            self._attempts[recorded] = attempt
        if name in _HANDING_OVER:
            given = decoded(block.input, Handover, _NO_HANDOVER)
            digest, target = content.prompt_digest(given.prompt), given.to if name == "SendMessage" else ""
            agent = given.subagent_type or ""
            delegation = Delegation(key, line, time, agent, target or "", digest, name in _DELEGATING)
            self._delegations[recorded] = delegation
            self._file.delegations.append(delegation)
            self._by_prompt.setdefault(digest, []).append(delegation)
        elif name == "WebSearch" and not self._file.is_run:
            self._note(notes.SEARCH, key, line, notes.SEARCH_USD)

    def _results(self, record: Record) -> bool:
        """Note how tool calls ended. False if the record holds no tool result."""
        found = False
        if record.message and type(blocks := record.message.content) is list:
            for block in blocks:
                if block.type == "tool_result":
                    found = True
                    if block.is_error and (tool := self._tools.get(block.tool_use_id or "")):
                        tool.failed = True
                        if not record.is_sidechain and content.was_rejected(block):
                            self._stop()
                    if self._attempts and block.tool_use_id and block.tool_use_id in self._attempts:
                        self._end_attempt(block.tool_use_id, block)
                    if block.tool_use_id in self._delegations:
                        _close(self._delegations[block.tool_use_id], block, record)
        return found

    def _end_attempt(self, recorded: str, result: Block) -> None:
        output = result_text(decoded(whole_characters(bytes(result.content)), object, None))
        self._tools[recorded].effect = self._attempts.pop(recorded).effect(output, bool(result.is_error))


def _close(delegation: Delegation, result: Block, record: Record) -> None:
    named = decoded(record.tool_use_result, Handover, _NO_HANDOVER)
    if target := named.run_id or named.agent_id:
        delegation.target, delegation.expects_transcript = target, True
    elif not delegation.target and content.never_started(result):
        delegation.expects_transcript = False


def _first_message(record: Record) -> str:
    if record.type != "user" or not record.message:
        return ""
    return content.prompt_digest("\n".join(content.texts(record.message.content)))


def _in_utc(time: datetime) -> datetime:
    if time.tzinfo is None or not 1 < time.year < 9999:  # at either end of the calendar, a shift may overflow
        return time.replace(tzinfo=UTC)
    return time.astimezone(UTC)
