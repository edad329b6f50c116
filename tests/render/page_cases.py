"""Synthetic input for each kind of HTML page."""

from datetime import UTC, datetime, timedelta

import agent_economics as ae
from ae_kernel.sampling.order import in_sample_order
from builders import BASELINE, POLICY, RATES, ROOT, model_call, outcome, two_arms, write_study

HOSTILE = "</title></text></svg><img src=//example.invalid/x onerror=alert(1)><script>alert(1)</script>\"'{{7*7}}"
UNBROKEN = "W" * 300
SAMPLING = {"seed": 3, "confidence": 0.95, "max_outcome_cost_usd": 1, "max_business_value_usd": 10}
FIRST_DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


def tickets(tasks=200, days=10, queue=lambda number: "support" if number % 10 else "billing", **parts):
    """Keywords for `evaluate`: tasks of $0.03 that start on several days. Every tenth fails."""
    starts = [(FIRST_DAY + timedelta(number % days)).isoformat() for number in range(tasks)]
    return {
        "traces": [model_call(f"t{number}", timestamp=start) for number, start in enumerate(starts)],
        "outcomes": [outcome(f"t{number}", number % 10 != 0, queue=queue(number)) for number in range(tasks)],
        "rates": RATES,
        "baseline": BASELINE,
        "policy": POLICY,
    } | parts


def sample(labels, **parts):
    given = tickets(1000, **parts, policy=POLICY | {"sampling": SAMPLING})
    labelled = set(in_sample_order([row["task_id"] for row in given["outcomes"]], SAMPLING["seed"])[:labels])
    for row in given["outcomes"]:
        if row["task_id"] not in labelled:
            row["acceptable"] = None
    return ae.evaluate(**given, by="queue")


def changed():
    dearer = RATES | {"large": {"input_per_million_usd": 40, "output_per_million_usd": 200}}
    return ae.evaluate(**tickets(), by="queue", explain=True, previous=ae.evaluate(**tickets(195, rates=dearer)))


def hostile_decision():
    names = (HOSTILE, UNBROKEN, "<b>\u202e\x1b")
    given = tickets(queue=lambda number: names[number % 3], baseline=BASELINE | {"name": HOSTILE})
    return ae.evaluate(**given | {"policy": POLICY | {"version": HOSTILE, "min_acceptable_rate": 0.95}}, by="queue")


def own_gate(observed, limit):
    """A STOP by a gate of the user's own."""
    failure = ae.CheckResult("local.own", ae.CheckStatus.FAIL, HOSTILE, ae.Decision.STOP, None, observed, limit)
    gate = ae.CheckSpec(
        id="local.own",
        version="1",
        mode=ae.CheckMode.GATE,
        covers=frozenset(),
        run=lambda view: ae.CheckOutput(results=(failure,)),
        failure_route=ae.Decision.STOP,
    )
    return ae.evaluate(**tickets(), checks=(*ae.default_checks(), gate))


def hostile_study(folder):
    now, lean = two_arms().values()
    return ae.frontier(write_study(folder, {UNBROKEN[:60]: now, HOSTILE: lean, "<b>": now}, experiment_id=HOSTILE))


def many_days():
    """One day of 200 has a third of the cost, and lies far back."""
    calls = tickets(200, 200)["traces"]
    calls[3] |= {"direct_cost_usd": 3}
    return ae.usage(calls, rates=RATES, by=["day", "model"])


def crowded():
    """Sixteen models with long names, of which the best lie close together."""
    models = [
        (f"model-{number:02}-of-a-vendor-preview-20260301", 30 + 3 * number, 0.94**number) for number in range(16)
    ]
    rows = [
        {"arm": name, "task_id": f"t{task}", "acceptable": task >= failures, "cost_usd": cost_usd}
        for name, failures, cost_usd in models
        for task in range(300)
    ]
    return ae.compare(rows, reference=models[0][0])


PAGES = {
    "change": lambda _: changed(),
    "no-label": lambda _: sample(0),
    "undecided": lambda _: sample(12),
    "sample": lambda _: sample(400),
    "assist": lambda _: ae.evaluate(ROOT / "examples/support"),
    "many-segments": lambda _: ae.evaluate(**tickets(1200, 45, lambda number: f"customer-{number}"), by="queue"),
    "hostile-decision": lambda _: hostile_decision(),
    "hostile-gate": lambda _: own_gate(-1e300, 1e-9),
    "hostile-refusal": lambda _: ae.evaluate(**tickets(), by=HOSTILE),
    "compare": lambda _: ae.compare(ROOT / "examples/model-switch/results.csv", reference="large"),
    "crowded": lambda _: crowded(),
    "many-days": lambda _: many_days(),
    "adopt": lambda _: ae.frontier(ROOT / "examples/compute-frontier"),
    "incomplete-study": lambda folder: ae.frontier(write_study(folder, min_paired_tasks=99)),
    "hostile-study": hostile_study,
    "usage": lambda _: ae.usage(ROOT / "examples/claude-code", by=["day", "agent"]),
    "hostile-usage": lambda _: ae.usage(
        [model_call(name, model=name) for name in (HOSTILE, UNBROKEN, "large")], rates=RATES, by="model"
    ),
    "refused-usage": lambda folder: ae.usage(folder / "absent"),
}
