"""Write this folder's synthetic support agent: spans of 3,000 tickets, and how each ticket really ended.

About 93% are handled well, and the billing queue is much worse than the others. Most of the rest were handed to a
person, and a few tickets are still open.
"""

import csv
import gzip
import json
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

TICKETS = 3000
OPEN_SHARE = 0.02
HANDED_OVER_SHARE = 0.7  # of those that the agent got wrong
FIRST_DAY = datetime(2026, 6, 1, 8, tzinfo=UTC)
BETWEEN_TICKETS = timedelta(minutes=29)


class Queue(NamedTuple):
    """One kind of ticket. `{order}` in a text stands for the order's number."""

    name: str
    share: float
    success_rate: float
    model: str
    request: str
    tool: str
    found: str
    good_answer: str
    bad_answer: str


QUEUES = (
    Queue(
        "delivery", 0.45, 0.97, "gpt-4o-mini",
        "Where is my order {order}? It should have come yesterday.",
        "track_parcel", "In transit, delayed at the depot. Expected on Friday.",
        "Order {order} was held up at the depot, and should reach you on Friday. Sorry for the wait.",
        "Good news: order {order} was delivered yesterday.",
    ),
    Queue(
        "returns", 0.3, 0.96, "gpt-4o-mini",
        "The jacket from order {order} is too small. Can I send it back?",
        "check_return", "Returnable for 12 more days. Return postage is free.",
        "Yes. You have 12 more days to return order {order}, and the postage is free.",
        "Sorry, order {order} can no longer be returned.",
    ),
    Queue(
        "account", 0.17, 0.95, "gpt-4o",
        "I cannot log in to see order {order}.",
        "find_account", "Locked after five failed logins. A reset link unlocks it.",
        "Your account was locked after five failed logins. A reset link will unlock it.",
        "There is no account with your address. Please make a new one.",
    ),
    Queue(
        "billing", 0.08, 0.6, "gpt-4o",
        "I was charged twice for order {order}.",
        "list_payments", "Two payments of $49.00, one minute apart.",
        "You are right: order {order} was paid twice. The second $49.00 will be refunded.",
        "I see only one payment for order {order}, so there is nothing to refund.",
    ),
)  # fmt: skip


def span(ticket: int, step: int, name: str, seconds: tuple[int, int], attributes: dict[str, Any]) -> dict[str, Any]:
    """Step 0 is the agent's run, and the parent of the others."""
    start = int((FIRST_DAY + ticket * BETWEEN_TICKETS).timestamp())
    values = {key: {"intValue": v} if isinstance(v, int) else {"stringValue": v} for key, v in attributes.items()}
    return {
        "traceId": f"{ticket:08x}" * 4,
        "spanId": f"{ticket:015x}{step}",
        "parentSpanId": f"{ticket:015x}0" if step else "",
        "name": name,
        "startTimeUnixNano": f"{start + seconds[0]}000000000",
        "endTimeUnixNano": f"{start + seconds[1]}000000000",
        "attributes": [{"key": key, "value": value} for key, value in values.items()],
    }


def said(role: str, text: str) -> str:
    """One message, as the GenAI conventions record it."""
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])


def spans_of(ticket: int, queue: Queue, went_well: bool, chance: random.Random) -> list[dict[str, Any]]:
    """The agent reads the ticket, looks something up, and answers."""
    order = f"A-{40_000 + ticket}"
    answer = queue.good_answer if went_well else queue.bad_answer
    context = 100 * chance.randint(20, 90)
    run = {"gen_ai.operation.name": "invoke_agent", "ticket": f"T-{ticket}", "queue": queue.name}
    chat = {"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.request.model": queue.model}
    reading = {
        "gen_ai.input.messages": said("user", queue.request.format(order=order)),
        "gen_ai.usage.input_tokens": context,
        "gen_ai.usage.output_tokens": 60,
    }
    lookup = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": queue.tool,
        "gen_ai.tool.call.arguments": json.dumps({"order": order}),
        "gen_ai.tool.call.result": queue.found,
    }
    answering = {
        "gen_ai.output.messages": said("assistant", answer.format(order=order)),
        "gen_ai.usage.input_tokens": context + 300,
        "gen_ai.usage.cache_read.input_tokens": context,
        "gen_ai.usage.output_tokens": 10 * chance.randint(8, 40),
    }
    return [
        span(ticket, 0, "invoke_agent support", (0, 9), run),
        span(ticket, 1, "chat", (1, 3), chat | reading),
        span(ticket, 2, "execute_tool", (3, 4), lookup),
        span(ticket, 3, "chat", (4, 8), chat | answering),
    ]


def ending(went_well: bool, chance: random.Random) -> tuple[str, str, str]:
    """A ticket's status, its tags, and the minutes that a person logged on it."""
    channel = chance.choice(("web", "email"))
    if chance.random() < OPEN_SHARE:
        return "Open", channel, ""
    if went_well:
        return "Solved", channel, ""
    if chance.random() < HANDED_OVER_SHARE:
        return "Solved", f"{channel} escalated", str(chance.randint(8, 13))
    return "Reopened", channel, ""


def main(folder: Path) -> None:
    """Write `spans.jsonl.gz` and `helpdesk.csv`."""
    chance, desk = random.Random(1), random.Random(2)
    lines, rows = [], [("Ticket", "Queue", "Status", "Tags", "Staff minutes")]
    for ticket in range(1, TICKETS + 1):
        (queue,) = chance.choices(QUEUES, [queue.share for queue in QUEUES])
        went_well = chance.random() < queue.success_rate
        scope = {"scope": {"name": "support-agent"}, "spans": spans_of(ticket, queue, went_well, chance)}
        lines.append(json.dumps({"resourceSpans": [{"scopeSpans": [scope]}]}) + "\n")
        rows.append((f"T-{ticket}", queue.name, *ending(went_well, desk)))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "spans.jsonl.gz").write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    with (folder / "helpdesk.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
