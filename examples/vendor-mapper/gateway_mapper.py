"""`source.gateway@1`: the log of a made-up model gateway, as evidence. One ticket is one task.

Prompts, answers and arguments have no field in the records below, so they cannot reach any output.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec

from ae_adapters import load_csv_bundle, save_bundle
from ae_kernel import EvidenceBundle, EvidenceError, TraceEvent

PROVENANCE = {"source_id": "source.gateway", "source_version": "1"}
Count = Annotated[int, msgspec.Meta(ge=0)]


class Usage(msgspec.Struct, frozen=True):
    """As in OpenAI's responses, the prompt includes the cached tokens, and the completion the reasoning."""

    prompt_tokens: Count
    completion_tokens: Count
    cached_tokens: Count = 0

    def __post_init__(self) -> None:
        if self.cached_tokens > self.prompt_tokens:
            raise ValueError("cached_tokens is above prompt_tokens")


class Record(msgspec.Struct, frozen=True):
    """A line of the log. Its kind is `model`, `tool`, or `summary` for the line that closes a ticket."""

    id: str
    ticket: str
    kind: str
    time: datetime
    name: str = ""
    failed: bool = False
    usage: Usage | None = None
    cost_usd: float = 0.0
    """The gateway writes 0 when it has no price."""
    calls: Count = 0
    """On a summary: how many model and tool calls the ticket had."""


def map_log(paths: Iterable[Path]) -> list[TraceEvent]:
    """The events in these files. Raises `EvidenceError` or `OSError`."""
    tickets: dict[str, dict[str, Record]] = defaultdict(dict)
    for path in paths:
        for record in _records_in(path):
            tickets[record.ticket][record.id] = record  # a line that was delivered twice counts once
    if not tickets:
        raise EvidenceError(where="the log", problem="is empty", fix="Export a period that has tickets.")
    return [event for ticket in sorted(tickets) for event in _events_of(ticket, list(tickets[ticket].values()))]


def write_traces(paths: Iterable[Path], out: Path) -> None:
    """Write these files as a `traces.json`, for `usage`, `init` and `evaluate`. Raises `EvidenceError` or `OSError`."""
    document = {"schema_version": 1, "provenance": PROVENANCE, "events": map_log(paths)}
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_bytes(msgspec.json.encode(document))


def to_bundle(paths: Iterable[Path], folder: Path) -> EvidenceBundle:
    """These files with the outcomes, rates, baseline and policy in `folder`. Raises `EvidenceError` or `OSError`."""
    with TemporaryDirectory() as scratch:
        traces = Path(scratch, "traces.json")
        write_traces(paths, traces)
        return load_csv_bundle(
            traces=traces,
            outcomes=folder / "outcomes.csv",
            rates=folder / "rates.json",
            baseline=folder / "baseline.json",
            policy=folder / "policy.json",
        )


def _records_in(path: Path) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield msgspec.json.decode(line, type=Record)
            except msgspec.DecodeError as error:
                where, problem = f"{path.name}, line {number}", f"is no record of the gateway ({error})"
                raise EvidenceError(where=where, problem=problem, fix="Export the log again.") from None


def _events_of(ticket: str, records: list[Record]) -> list[TraceEvent]:
    """A summary repeats the usage of its calls, so it only tells whether all of them are here."""
    calls = [record for record in records if record.kind in ("model", "tool")]
    announced = [record.calls for record in records if record.kind == "summary"]
    events = [_event(call) for call in sorted(calls, key=lambda call: (call.time, call.id))]
    if not announced or max(announced) > len(calls):
        events.append(TraceEvent(ticket, f"{ticket}/gap", "gap", name="calls that the log may lack"))
    return events


def _event(call: Record) -> TraceEvent:
    is_model, usage = call.kind == "model", call.usage
    is_free = is_model and call.failed and usage is None
    return TraceEvent(
        task_id=call.ticket,
        event_id=f"{call.ticket}/{call.id}",
        event_type=call.kind,
        timestamp=call.time,
        name="chat" if is_model else call.name,
        model=call.name if is_model else "",
        input_tokens=usage.prompt_tokens - usage.cached_tokens if usage else None,
        cache_read_tokens=usage.cached_tokens if usage else 0,
        output_tokens=usage.completion_tokens if usage else None,
        direct_cost_usd=call.cost_usd or (0.0 if is_free else None),
        status="error" if call.failed else "ok",
    )


def main() -> int:
    """Write a `traces.json`, or with `--evidence` a whole bundle."""
    parser = argparse.ArgumentParser(description="Map the gateway's log to evidence.")
    parser.add_argument("files", type=Path, nargs="+", help="the log, as JSON lines")
    parser.add_argument("--out", type=Path, required=True, help="the JSON file to write")
    parser.add_argument("--evidence", type=Path, help="a folder with the other four files, to write a whole bundle")
    args = parser.parse_args()
    try:
        if args.out.resolve() in [file.resolve() for file in args.files]:
            raise EvidenceError(where=args.out.name, problem="is an input", fix="Give --out another path.")
        if args.evidence:
            save_bundle(to_bundle(args.files, args.evidence), args.out)
        else:
            write_traces(args.files, args.out)
    except (EvidenceError, OSError) as error:
        print(error, file=sys.stderr)
        return 2
    print(f"Wrote {args.out}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
