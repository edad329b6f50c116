"""Scan what `codex exec --json` prints. It has a running total for each thread, and no single response."""

from zlib import crc32

from ae_adapters.families.sessions.scanning import NOTHING, Wanted, text_of, value_of
from ae_adapters.families.sessions.threads import Delegation, Remark, Thread, Tool, Turn, call_of, normal_name
from ae_adapters.reading.attributes import SUBAGENT
from ae_adapters.reading.export_file import ExportFile, Unreadable
from ae_adapters.reading.messages import as_text
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.sources.codex.fields import UNKNOWN_MODEL, Item, StreamEvent, billed_unit, usage_of
from ae_kernel.phrases import printable

_TOOLS = ("command_execution", "file_change", "web_search", "mcp_tool_call", "collab_tool_call")
_TOTALS = Kind(
    code="codex-exec-total",
    fate=Fate.HARMLESS,
    noun="run of codex exec",
    plural="runs of codex exec",
    meaning="the output names no model and no time, and its total counts as one call",
    fix="The rollout has them.",
)


class Stream:
    """One file may hold several runs, and lines of other output between their events."""

    def __init__(self, export: ExportFile, wanted: Wanted) -> None:
        self._export, self._wanted = export, wanted
        self._threads: dict[str, Thread] = {}
        self._thread: Thread | None = None
        self._tools: dict[str, Tool] = {}
        """Those of the current run by their item's ID, which a resumed run uses again."""

    def scan(self) -> list[Thread]:
        """The file's threads, each with one turn."""
        self._export.expect_other_output()
        for number, event in self._export.records(StreamEvent):
            if isinstance(event, Unreadable):
                continue
            if event.type == "thread.started":
                self._begin(event.thread_id or "", number)
            elif event.type.startswith(("turn.", "item.")):
                self._take(event, self._thread or self._begin("", number), number)
        self._name_tools("cut")
        return list(self._threads.values())

    def _begin(self, recorded_id: str, number: int) -> Thread:
        self._name_tools("cut")
        key = normal_name(recorded_id) or f"{crc32(f'{self._export.file.below} {number}'.encode()):08x}"
        if key not in self._threads:
            thread = Thread(key, self._export.name, is_summary=True, position=self._export.position)
            thread.turns.append(Turn(key, number, None))
            thread.note(_TOTALS, number)
            self._threads[key] = thread
        self._thread = self._threads[key]
        return self._thread

    def _take(self, event: StreamEvent, thread: Thread, number: int) -> None:
        turn = thread.turns[0]
        if event.type == "turn.started":
            turn.lost_at = [number]  # until a total follows
        elif event.type == "turn.completed" and (tokens := (usage := usage_of(event.usage or {}, "")).buckets()):
            turn.calls.append(call_of(f"{thread.id}.total", None, UNKNOWN_MODEL, usage))
            turn.lost_at = []
            self._name_tools(str(sum(tokens)))
        elif event.type == "turn.failed" and self._wanted.content:
            turn.remarks.append(Remark("error", as_text(value_of(event.error))))
        elif event.item and event.item.type in _TOOLS:
            turn.answered = True
            self._tool(event.item, turn, number)
        elif event.item and event.item.type == "agent_message" and self._wanted.content:
            turn.remarks.append(Remark("message", text_of(value_of(event.item.text))))

    def _tool(self, item: Item, turn: Turn, number: int) -> None:
        key = normal_name(item.id) or str(number)
        name = text_of(value_of(item.tool)) or item.type
        given = next((raw for raw in (item.command, item.arguments, item.query) if raw != NOTHING), item.changes)
        if key not in self._tools:
            self._tools[key] = Tool(key, None, name)
            turn.tools.append(self._tools[key])
            if self._wanted.content:
                shown = "shell" if item.type == "command_execution" else name
                turn.remarks.append(Remark("tool", as_text(value_of(given)), key, shown))
        tool = self._tools[key]
        tool.unit, tool.model = billed_unit(item.type, item.action), UNKNOWN_MODEL
        tool.failed = value_of(item.status) in ("failed", "declined")
        if self._wanted.arguments:
            self._wanted.note_arguments(tool, given)
        if self._wanted.content:
            result = as_text(value_of(item.aggregated_output) or value_of(item.result))
            turn.remarks.append(Remark("result", result, key, failed=tool.failed))
        for child in (item.receiver_thread_ids or ()) if name == "spawn_agent" else ():
            turn.delegations.append(Delegation(f"{turn.key}.{printable(child)}", number, None, SUBAGENT, child))

    def _name_tools(self, run: str) -> None:
        """A run is known by the total that ends it."""
        for position, tool in enumerate(self._tools.values()):
            tool.key = f"{self._thread.id if self._thread else ''}.{run}.{position:05}"
        self._tools = {}
