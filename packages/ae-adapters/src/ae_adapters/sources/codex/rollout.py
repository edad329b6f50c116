"""Scan a rollout: the file in which Codex logs one thread."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any
from zlib import crc32

from msgspec import Raw
from msgspec.json import Decoder

from ae_adapters.families.sessions.changes import Attempt, Effect
from ae_adapters.families.sessions.notes import COMPACTION, COMPACTION_USD, SUBSCRIPTION, generous_usd
from ae_adapters.families.sessions.scanning import CODEX_CONTEXT, NOTHING, Wanted, attempt_in, text_of, value_of
from ae_adapters.families.sessions.threads import Delegation, Remark, Thread, Tool, Turn, call_of, normal_name, time_of
from ae_adapters.reading.attributes import SUBAGENT
from ae_adapters.reading.export_file import ExportFile, Unreadable, decoded
from ae_adapters.reading.messages import as_text, unpacked
from ae_adapters.reading.meter.terms import billed_name, tier_of
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.values import member
from ae_adapters.sources.codex.fields import (
    UNKNOWN_MODEL,
    Line,
    Meta,
    MetaLine,
    Origin,
    Payload,
    Spawn,
    Usage,
    billed_unit,
    usage_of,
)

_decode_bare, _decode_meta = Decoder(Payload).decode, Decoder(MetaLine).decode
_TOOL_CALLS = ("function", "custom_tool", "web_search", "local_shell", "tool_search", "image_generation")
_HOLDS_USAGE = re.compile(rb'"type":\s*"(?:token_count|token_usage_record)"(?!,\s*"info":\s*null)')
_AGENT_ID = re.compile(rb'agent_id\\?":\s*\\?"([\w-]+)')
_FAILURE = re.compile(
    rb'(?:exited with code|Exit code:|exit_code\\?":) ?-?[1-9]|^"(?:aborted|apply_patch verification)'
)
_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f-]{21}")
_PLAN = re.compile(rb'"plan_type":\s*"(\w{1,60})"')
_KNOWN_PLANS = ("free", "go", "plus", "pro", "team", "business", "enterprise", "edu")
_STILL_RUNNING = re.compile(r"Process running with session ID (\d+)")
_NOT_RUN = re.compile(r"Script failed|.{0,200}(?:rejected by user|exec_command failed|failed in sandbox)")
_PAUSE = timedelta(seconds=1)

_OTHER_THREAD = Kind(
    code="codex-unmarked-history",
    fate=Fate.AT_MOST,
    noun="file with the unmarked history of another thread",
    plural="files with the unmarked history of another thread",
    meaning="if that thread is read too, it counts twice",
)
_UNSURE_FORK = Kind(
    code="codex-unmarked-fork",
    fate=Fate.DOUBT,
    noun="fork that does not mark where its copied history ends",
    plural="forks that do not mark where their copied history ends",
    meaning="only the calls after the first pause are counted",
    fix="Check that the fork's own work begins at that line. Later versions of Codex mark it.",
)


class Rollout:
    """Takes the lines in order. Each kind of record has one method."""

    def __init__(self, export: ExportFile, wanted: Wanted) -> None:
        self._export, self._wanted = export, wanted
        self._thread = Thread("", export.name)
        self._own_from_ordinal: int | None = None
        """Until a line has reached it."""
        self._is_fork = self._in_earlier_turn = False
        self._unplaced_at: int | None = None
        """The first line before that ordinal that shows usage which may be the thread's own, and is not counted."""
        self._number, self._line = 0, Line()
        self._model, self._project = UNKNOWN_MODEL, ""
        self._tier: str | None = None
        self._total: Usage | None = None
        self._recorded: Usage | None = None
        """The usage of the latest record, until the count that repeats it."""
        self._events_at: dict[str, int] = {}
        """The latest event's number at each time. Numbers start at 100, so that keys sort as they were written."""
        self._is_copy = self._has_turn_marks = self._is_prompted = self._has_records = False
        self._turn_id = ""
        self._reviews: list[Delegation] = []
        self._open_tools: dict[str | None, Tool] = {}
        self._attempts: dict[str | None, Attempt] = {}
        """By the ID of the tool call, or of the process if that call returned before it ended."""
        self._children: set[str] = set()
        self._is_running = False
        self._in_question: dict[Kind, tuple[int, int]] = {}
        """The line and the number of calls after which each of these may affect the price."""

    def scan(self) -> list[Thread]:
        """The file's thread."""
        export = self._export
        for self._number, line in export.records(Line, mend=_of_unread_kind):
            if isinstance(line, Unreadable):
                self._damaged(line)
                continue
            if not self._thread.id and (line.type or b'"id"' in export.latest):  # a remark may precede the header
                self._begin(export.latest, line)
            if self._is_copy or self._own_from_ordinal:
                self._look_for_own_start(line)
            self._line = line
            payload = line.payload
            if payload is None:
                self._bare_item(export.latest)
            elif (kind := payload.type or line.type) in _STEPS and (not self._is_copy or kind in _STATE):
                _STEPS[kind](self, payload)
        return [self._finished()]

    def _finished(self) -> Thread:
        thread = self._thread
        thread.position = self._export.position
        if self._unplaced_at is not None:
            self._turn().lost_at.append(self._unplaced_at)
        if self._reviews:
            self._turn().delegations += self._reviews
        if thread.plan and not thread.agent and "usage_based" not in thread.plan:
            thread.notes.append(SUBSCRIPTION.at(thread.file, detail=thread.plan if thread.plan in _KNOWN_PLANS else ""))
        if thread.turns:
            thread.turns[-1].is_running = self._is_running
        for kind, (line, earlier_calls) in self._in_question.items():
            calls = [call for turn in thread.turns for call in turn.calls][earlier_calls:]
            thread.notes.append(kind.at(thread.at(line), usd=sum(generous_usd(call.tokens) for call in calls)))
        return thread

    def _question(self, kind: Kind) -> None:
        if kind not in self._in_question:
            self._in_question[kind] = self._number, sum(len(turn.calls) for turn in self._thread.turns)

    def _begin(self, text: bytes, line: Line | None) -> None:
        """A file without its first record is named for its content."""
        first = decoded(text, _decode_meta) if line is None or line.type in ("session_meta", "") else None
        meta = (first.payload or first) if first else Meta()
        thread = self._thread
        thread.id = normal_name(meta.id) or f"{crc32(text):08x}"
        thread.start = time_of(meta.timestamp)
        thread.branch = (meta.git and meta.git.branch) or ""
        thread.host = "" if meta.model_provider == "openai" else normal_name(meta.model_provider)
        thread.remote = (meta.git and meta.git.repository_url) or ""
        thread.folder = self._project = meta.cwd or ""
        self._own_from_ordinal = meta.subagent_history_start_ordinal
        self._is_fork = bool(meta.forked_from_id)
        self._is_copy = self._is_fork or bool(self._own_from_ordinal)
        subagent = meta.source.subagent if isinstance(meta.source, Origin) else None
        if isinstance(subagent, str):
            thread.agent, thread.parent = subagent, meta.parent_thread_id or ""
        elif subagent is not None:
            spawn = subagent.thread_spawn or Spawn()
            thread.agent = spawn.agent_role or spawn.agent_type or subagent.other or SUBAGENT
            thread.parent = spawn.parent_thread_id or meta.parent_thread_id or ""

    def _look_for_own_start(self, line: Line) -> None:
        """A fork begins with a copy of its origin's history, which was paid for there."""
        boundary = self._own_from_ordinal
        if boundary is not None and line.ordinal is not None and line.ordinal < boundary:
            self._before_boundary(line.payload or Payload())
        elif (boundary is not None and line.ordinal is not None) or not self._is_copy:
            self._is_copy, self._own_from_ordinal = False, None
            if not self._has_turn_marks:  # a copy may be without turns, but a migration marks every one
                self._unplaced_at = None
        elif line.payload and line.payload.type in ("task_started", "turn_started") and self._is_ordered(line.payload):
            self._has_turn_marks = True
            self._is_copy = (line.payload.turn_id or "") < self._thread.id
        elif not self._has_turn_marks:
            before, now = time_of(self._line.timestamp), time_of(line.timestamp)
            if before and now and now - before > _PAUSE:
                self._is_copy = False
                self._thread.note(_UNSURE_FORK, self._number)

    def _before_boundary(self, payload: Payload) -> None:
        """Codex's migration of an older subagent puts the boundary after its own work too, so the turns' IDs decide.

        It may also drop all that precedes the last compaction. The first running total then shows that.
        """
        if self._is_copy and payload.turn_id:
            self._has_turn_marks = True
            is_ordered = self._is_ordered(payload)
            self._in_earlier_turn = is_ordered and payload.turn_id < self._thread.id
            self._is_copy = self._in_earlier_turn or (self._is_fork and not is_ordered)
            if self._in_earlier_turn:
                self._unplaced_at = None
        counts = payload.info
        if self._is_copy:
            is_unplaced = not self._in_earlier_turn and (counts is not None or payload.usage is not None)
        else:
            first = counts if self._total is None else None
            is_unplaced = first is not None and first.total_token_usage not in (None, first.last_token_usage)
        if is_unplaced and self._unplaced_at is None:
            self._unplaced_at = self._number

    def _is_ordered(self, payload: Payload) -> bool:
        return bool(_ORDERED_ID.fullmatch(payload.turn_id or "") and _ORDERED_ID.fullmatch(self._thread.id))

    def _damaged(self, record: Unreadable) -> None:
        """A line that is still being written is no gap, since its session will go on."""
        if not self._thread.id and record.data.startswith(b"{"):
            self._begin(self._export.latest, None)
        is_lost = not (record.is_cut or self._is_copy) and self._recorded is None
        if is_lost and _HOLDS_USAGE.search(record.data, 0, 200):
            self._turn().lost_at.append(self._number)

    def _bare_item(self, text: bytes) -> None:
        """The oldest files have no events, so a prompt is a message that Codex did not write itself."""
        item = decoded(text, _decode_bare)
        if item is not None and item.role == "user":
            if not text_of(value_of(item.content)).lstrip().startswith(CODEX_CONTEXT):
                self._prompt(item.content)
        elif item is not None and item.type in _STEPS:
            _STEPS[item.type](self, item)

    def _turn(self) -> Turn:
        return self._thread.turns[-1] if self._thread.turns else self._open_turn()

    def _open_turn(self) -> Turn:
        thread = self._thread
        stamp, time = self._stamp()
        key = self._turn_id or f"{thread.id}.{crc32(stamp.encode()):08x}"
        turn = Turn(key, self._number, time or thread.start, self._project, finished=False)
        turn.delegations, self._reviews, self._turn_id = self._reviews, [], ""
        thread.turns.append(turn)
        return turn

    def _stamp(self) -> tuple[str, datetime | None]:
        """The key and time of an event on this line. Keys go by time, so that the parts of a split file share none."""
        written = self._line.timestamp
        time = time_of(written)
        moment = written if time and type(written) is str and "T" in written else ""
        number = self._events_at[moment] = self._events_at.get(moment, 99) + 1
        return f"{self._thread.id}.{moment}.{number}", time

    def _remark(self, remark: Remark) -> None:
        if self._wanted.content:
            self._turn().remarks.append(remark)

    def _other_meta(self, payload: Payload) -> None:
        if value_of(payload.id) not in (None, self._thread.id):
            self._question(_OTHER_THREAD)

    def _context(self, payload: Payload) -> None:
        self._model = payload.model or self._model
        self._project = payload.cwd or self._project
        self._thread.folder = self._thread.folder or self._project

    def _settings(self, payload: Payload) -> None:
        settings = payload.thread_settings
        if settings:
            self._tier = tier_of(settings.service_tier)

    def _started(self, payload: Payload) -> None:
        self._has_turn_marks, self._is_running, self._is_prompted = True, True, False
        self._turn_id = (payload.turn_id or "") if self._is_ordered(payload) else ""

    def _completed(self, payload: Payload) -> None:
        self._is_prompted = self._is_running = False
        if self._thread.turns:
            self._turn().finished = True

    def _aborted(self, payload: Payload) -> None:
        self._is_running = False
        if self._thread.turns:
            self._turn().interrupted = True
            self._remark(Remark("interruption"))

    def _error(self, payload: Payload) -> None:
        if self._thread.turns:
            self._turn().failed = True
            self._remark(Remark("error", text_of(value_of(payload.message))))

    def _user_message(self, payload: Payload) -> None:
        self._prompt(payload.message)

    def _prompt(self, content: Raw) -> None:
        """A prompt that is typed while a turn runs joins it."""
        text = text_of(value_of(content)) if self._wanted.prompts or self._wanted.content else ""
        if not (self._has_turn_marks and self._is_prompted):
            self._wanted.note_prompt(self._open_turn(), text)
        self._is_prompted = True
        if self._wanted.content and self._turn().remarks[-1:] != [Remark("prompt", text)]:
            self._remark(Remark("prompt", text))

    def _item(self, payload: Payload) -> None:
        item = payload.item
        if item is None:
            return
        if item.type == "UserMessage":
            self._prompt(item.content)
        elif item.type == "EnteredReviewMode":
            self._review(payload)
        elif item.type == "SubAgentActivity" and value_of(item.kind) == "started":
            self._child(item.agent_thread_id)

    def _count(self, payload: Payload) -> None:
        if not self._thread.plan and (plan := _PLAN.search(memoryview(payload.rate_limits))):
            self._thread.plan = plan[1].decode()
        info = payload.info
        if info is None or info.last_token_usage is None:
            return
        is_repeat = info.total_token_usage is not None and info.total_token_usage == self._total
        self._total = info.total_token_usage
        if is_repeat or self._is_copy:
            return
        if info.last_token_usage != self._recorded:
            self._call(info.last_token_usage, "")
        self._recorded = None

    def _usage_record(self, payload: Payload) -> None:
        if payload.usage is not None:
            self._recorded, self._has_records = payload.usage, True
            self._call(payload.usage, payload.response_id or "")

    def _call(self, usage: Usage, response_id: str) -> None:
        counted = usage_of(usage, self._model)
        counted.tier = counted.tier or self._tier
        if counted.input is not None and counted.output is not None:
            call = call_of(*self._stamp(), self._model, counted, response_id)
            self._turn().calls.append(call)
        elif counted.has_counts or counted.extras:  # after a compaction, a count holds only an estimate of the total
            self._turn().lost_at.append(self._number)

    def _compacted(self, payload: Payload) -> None:
        if not self._has_records:
            self._thread.note(COMPACTION, self._number, COMPACTION_USD)

    def _message(self, payload: Payload) -> None:
        if payload.role == "assistant":
            self._turn().answered = True
            if self._wanted.content:
                self._remark(Remark("message", text_of(value_of(payload.content))))

    def _tool_call(self, payload: Payload) -> None:
        tool = Tool(*self._stamp(), payload.name or payload.type.removesuffix("_call"))
        if payload.name is None:
            tool.unit, tool.model = billed_unit(tool.name, payload.action), billed_name(self._model, self._tier)
        turn = self._turn()
        turn.tools.append(tool)
        turn.answered = True
        self._open_tools[payload.call_id] = tool
        if self._wanted.content:
            self._remark(Remark("tool", as_text(value_of(_given(payload))), payload.call_id or tool.key, tool.name))
        elif self._wanted.arguments:
            self._wanted.note_arguments(tool, _given(payload))
        if self._wanted.effects and (attempt := self._attempt(tool.name, value_of(_given(payload)))):
            self._attempts[payload.call_id] = attempt

    def _attempt(self, name: str, arguments: Any) -> Attempt | None:
        """A command that takes long, as a commit with hooks does, ends in a later call that waits for it."""
        if name == "write_stdin":
            return self._attempts.pop(str(member(unpacked(arguments), ("session_id",))), None)
        return attempt_in(name, arguments)

    def _effect(self, attempt: Attempt, output: Raw) -> Effect:
        text = text_of(value_of(output))
        if running := _STILL_RUNNING.search(text, 0, 200):
            self._attempts[running[1]] = attempt
        return attempt.effect(text, failed=bool(running or _NOT_RUN.match(text)) or _has_failed(memoryview(output)))

    def _tool_output(self, payload: Payload) -> None:
        tool = self._open_tools.pop(payload.call_id, None)
        if tool is None:
            return
        output = memoryview(payload.output)
        if self._attempts and (attempt := self._attempts.pop(payload.call_id, None)):
            tool.effect = self._effect(attempt, payload.output)
        if tool.name.endswith("spawn_agent") and (found := _AGENT_ID.search(output)):
            self._child(found[1].decode())
        if self._wanted.arguments or self._wanted.content:
            tool.failed = _has_failed(output)
        if self._wanted.content:
            text = text_of(value_of(payload.output))
            self._remark(Remark("result", text, payload.call_id or "", failed=tool.failed))

    def _activity(self, payload: Payload) -> None:
        if value_of(payload.kind) == "started":
            self._child(payload.agent_thread_id)

    def _spawned(self, payload: Payload) -> None:
        self._child(payload.new_thread_id)

    def _child(self, thread_id: str | None) -> None:
        if thread_id and thread_id not in self._children:
            self._children.add(thread_id)
            key, time = self._stamp()
            self._turn().delegations.append(Delegation(key, self._number, time, SUBAGENT, thread_id))

    def _review(self, payload: Payload) -> None:
        """It is logged before its prompt, and a moment after its subagent may have started."""
        key, time = self._stamp()
        earliest = time - _PAUSE if time and time.year > 1 else None
        self._reviews.append(Delegation(key, self._number, earliest, "review"))
        self._is_prompted = False


def _has_failed(output: memoryview) -> bool:
    return bool(_FAILURE.search(output[:200]) or _FAILURE.search(output[-80:]))


def _given(call: Payload) -> Raw:
    """A tool call's input, under whichever key its kind has it."""
    return next((raw for raw in (call.arguments, call.input) if raw != NOTHING), call.action)


def _of_unread_kind(record: dict[str, Any]) -> Line | None:
    """A kind of record that is not read may give a field's name another meaning."""
    payload = record.get("payload")
    kind = (payload.get("type") if isinstance(payload, dict) else None) or record.get("type")
    return Line(kind, payload=Payload()) if isinstance(kind, str) and kind not in _STEPS else None


_STATE = ("turn_context", "thread_settings_applied", "token_count")
"""What a copied history leaves in force."""
_STEPS: dict[str, Callable[[Rollout, Payload], None]] = {
    "session_meta": Rollout._other_meta,
    "turn_context": Rollout._context,
    "thread_settings_applied": Rollout._settings,
    "task_started": Rollout._started,
    "turn_started": Rollout._started,
    "task_complete": Rollout._completed,
    "turn_complete": Rollout._completed,
    "turn_aborted": Rollout._aborted,
    "error": Rollout._error,
    "user_message": Rollout._user_message,
    "item_completed": Rollout._item,
    "token_count": Rollout._count,
    "token_usage_record": Rollout._usage_record,
    "compacted": Rollout._compacted,
    "message": Rollout._message,
    "function_call_output": Rollout._tool_output,
    "custom_tool_call_output": Rollout._tool_output,
    "sub_agent_activity": Rollout._activity,
    "collab_agent_spawn_end": Rollout._spawned,
    "entered_review_mode": Rollout._review,
    **{f"{kind}_call": Rollout._tool_call for kind in _TOOL_CALLS},
}
