"""Synthetic runs of one set of tasks as sampled evidence folders."""

import csv

import agent_economics as ae
from builders import write_csv

ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 0, "min_acceptable_rate": 0.6}
TERMS = {"max_breakage_rate": 0.05, "min_cost_reduction_rate": 0.25, "bootstrap_samples": 2400}


def run(folder, cost_usd, like=None, tasks=600, prefix="t", **settings):
    call = {"event_type": "model", "model": "m", "direct_cost_usd": cost_usd}
    calls = [call | {"task_id": f"{prefix}{n}", "event_id": f"e{n}"} for n in range(tasks)]
    ae.init(calls, out=folder, **({"like": like} if like else ANSWERS | {"sample": True}) | settings)
    return folder


def rows(folder):
    with (folder / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(folder, cells):
    """`cells` takes a row's place in the sample order and the row, and gives what to write in it."""
    filled = [row | cells(n, row) for n, row in enumerate(rows(folder))]
    columns = dict.fromkeys((key for row in filled for key in row), "")
    write_csv(folder / "outcomes.csv", [columns | row for row in filled])


def label(folder, first, failing=()):
    fill(folder, lambda n, row: {"acceptable": "" if n >= first else "no" if n in failing else "yes"})


def label_only(folder, places):
    fill(folder, lambda n, row: {"acceptable": "yes" * (n in places)})
