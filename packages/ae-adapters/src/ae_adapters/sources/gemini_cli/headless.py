"""Scan what `gemini -p --output-format json` prints. It has the totals of a run by model and tool, and no single call."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import msgspec
from msgspec import Raw, Struct

from ae_adapters.families.sessions.scanning import NOTHING, Wanted, text_of, value_of
from ae_adapters.families.sessions.threads import Call, Remark, Thread, Tool, Turn, call_of, normal_name
from ae_adapters.reading.defects import DAMAGED_RECORD
from ae_adapters.reading.export_file import ExportFile, Unreadable
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.values import count
from ae_adapters.sources.gemini_cli.chat import usage_of
from ae_kernel.evidence.records import Count


class _Requests(Struct, rename="camel"):
    """The requests include those that failed. The latency tells two runs with equal counts apart."""

    total_requests: Count
    total_errors: Count = 0
    total_latency_ms: float = 0.0


class _Model(Struct):
    api: _Requests
    tokens: dict[str, Any]

    def usage(self) -> Metered:
        """Here `input` is the part of `prompt` that is not cached."""
        return usage_of({"input" if key == "prompt" else key: n for key, n in self.tokens.items() if key != "input"})


class _ToolUses(Struct):
    count: Count
    fail: Count = 0


class _Tools(Struct, rename="camel"):
    by_name: dict[str, _ToolUses] = {}


class _Stats(Struct):
    models: dict[str, _Model]
    tools: _Tools | None = None


class _Error(Struct):
    message: Raw = NOTHING


class _Output(Struct):
    """Early versions print no session, and a run that ends in an error may print no totals."""

    session_id: str | None = None
    response: Raw = NOTHING
    stats: _Stats | None = None
    error: _Error | None = None


def scan(export: ExportFile, wanted: Wanted) -> list[Thread]:
    """A thread of one turn for each run. A file may hold several, with other output between them."""
    export.expect_other_output()
    threads = []
    for number, output in export.records(_Output):
        if isinstance(output, Unreadable):
            continue
        if output.stats or output.error:
            threads.append(_thread_of(output, export, number, wanted))
        elif output.response != NOTHING:
            export.notes.append(DAMAGED_RECORD.at(export.at(number)))
    return threads


def _thread_of(output: _Output, export: ExportFile, number: int, wanted: Wanted) -> Thread:
    """A resumed run counts from zero, so each is named for its own totals. A copy then has the same name."""
    session = normal_name(output.session_id)
    marks = (output.stats and _marks_of(output.stats)) or session or f"{export.file.below} {number}"
    key = sha256(msgspec.json.encode((session, marks), order="sorted")).hexdigest()[:24]
    turn = Turn(key, number, None, failed=output.error is not None)
    if output.stats is None:
        turn.lost_at.append(number)
    else:
        turn.calls += _calls(key, output.stats)
        turn.tools += _tools(key, output.stats.tools or _Tools())
        if any(_lacks_usage(totals) for totals in output.stats.models.values()):
            turn.lost_at.append(number)
        turn.answered = bool(value_of(output.response))
    if wanted.content:
        turn.remarks.append(Remark("message", text_of(value_of(output.response))))
        if output.error:
            turn.remarks.append(Remark("error", text_of(value_of(output.error.message))))
    return Thread(
        session or key, export.name, is_summary=True, is_nameless=not session, position=export.position, turns=[turn]
    )


def _marks_of(stats: _Stats) -> _Stats:
    """What the ID of a run is made from, which labels are stored under."""
    named = ("prompt", "candidates", "cached", "thoughts", "tool")
    models = {
        name: _Model(own.api, {key: count(own.tokens.get(key)) or 0 for key in named})
        for name, own in stats.models.items()
    }
    return _Stats(models, stats.tools)


def _lacks_usage(totals: _Model) -> bool:
    return totals.api.total_requests > totals.api.total_errors and not totals.usage().buckets()


def _calls(run: str, stats: _Stats) -> Iterator[Call]:
    for model, totals in stats.models.items():
        key, failed = f"{run}.{normal_name(model)}", totals.api.total_errors
        answered = totals.api.total_requests - failed
        if (call := call_of(key, None, model, totals.usage())).tokens:
            yield msgspec.structs.replace(call, calls=max(answered, 1))
        if failed:
            yield Call(f"{key}.failed", None, model, None, calls=failed)


def _tools(run: str, tools: _Tools) -> Iterator[Tool]:
    for name, uses in tools.by_name.items():
        key = f"{run}.tool.{normal_name(name)}"
        if uses.count > uses.fail:
            yield Tool(key, None, name, calls=uses.count - uses.fail)
        if uses.fail:
            yield Tool(f"{key}.failed", None, name, failed=True, calls=uses.fail)
