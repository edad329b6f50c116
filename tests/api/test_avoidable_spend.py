"""Avoidable spend, and the same tokens on another model. The amounts are worked out by hand."""

import re

import pytest

import agent_economics as ae
from builders import evidence, model_call, outcome, write_folder, write_json
from claude_code_builders import lines, prompt, reply, result, save, session, subagent, tool, usage
from coding_agent_builders import count, event, rollout, turn

KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
BIG = {f"{kind}_per_million_usd": usd for kind, usd in zip(KINDS, (10, 50, 1, 12.5, 20), strict=True)}
RATES = {"big": BIG, "plain": {"input_per_million_usd": 2, "output_per_million_usd": 8}, "tool:*": {"per_call_usd": 0}}
ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 30, "review_minutes": 1, "min_acceptable_rate": 0.8}


def call(key, read=0, write=0, *blocks, hour=0, fresh=0, **fields):
    split = {"ephemeral_5m_input_tokens": write, "ephemeral_1h_input_tokens": hour}
    used = usage(fresh, 100, cache_read_input_tokens=read, cache_creation_input_tokens=write + hour)
    return reply(key, *blocks, used=used | {"cache_creation": split}, **fields)


def at(time):
    return {"timestamp": f"2026-03-{time}:00Z"}


def causes(path, rates=RATES, **options):
    found = ae.usage(path, rates=rates, **options).to_dict()["avoidable"]
    return {row["code"]: (row["calls"], row["cost_usd"]) for row in found}


def paused(folder, **last):
    """A conversation of 100,000 tokens that goes on the next day."""
    again = call("b", **{"write": 101_000} | last, **at("03T09:01"))
    return session(folder, prompt("p1"), call("a", 1000, 99_000), prompt("p2", **at("03T09:00")), again)


def spans(path, *rows):
    """Each row is a span's number, that of its parent, and its input tokens, or `None` for an agent."""
    written = []
    for number, parent, tokens, *more in rows:
        values = {"gen_ai.operation.name": "invoke_agent"}
        if tokens:
            values = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "big", "gen_ai.usage.output_tokens": 5}
            values |= {"gen_ai.usage.input_tokens": tokens, **dict.fromkeys(more, 0)}
        ids = {"spanId": f"cd{number:014x}", "parentSpanId": f"cd{parent:014x}" if parent else ""}
        pairs = [{"key": key, "value": {"stringValue": str(value)}} for key, value in values.items()]
        start = str((1_790_000_000 + number) * 10**9)
        written.append({"traceId": "ab" * 16, **ids, "startTimeUnixNano": start, "attributes": pairs})
    return write_json(path, {"resourceSpans": [{"scopeSpans": [{"spans": written}]}]})


def test_a_pause_between_prompts_is_charged_to_the_later_one_even_if_only_its_day_is_chosen(tmp_path):
    path = paused(tmp_path)
    assert causes(path) == causes(path, since="2026-03-03") == {"cache-expired": (1, 1.15)}
    assert causes(path, until="2026-03-02") == {}
    assert ae.usage(path, rates=RATES).table("avoidable.task_ids") == [
        {"code": "cache-expired", "value": "2026-03-03-p2"}
    ]


def test_the_rebuilt_part_costs_what_its_kind_of_write_cost(tmp_path):
    assert causes(paused(tmp_path, write=0, hour=60_000, fresh=50_000)) == {"cache-expired": (1, 1.14 + 0.36)}


@pytest.mark.parametrize(("last", "is_suggested"), [({}, True), ({"write": 0, "hour": 101_000}, False)])
def test_the_hour_long_cache_is_not_suggested_to_those_who_have_it(tmp_path, last, is_suggested):
    path = paused(tmp_path, **last)
    path.write_text(path.read_text().replace('"big"', '"claude-x"'))
    (cause,) = ae.usage(path, rates={"claude-x": BIG}).table("avoidable")
    assert ("one-hour" in cause["advice"]) is is_suggested


def test_a_subagent_and_another_model_have_caches_of_their_own(tmp_path):
    delegating = call("a", 1000, 49_000, tool("t", "Task", prompt="Look"))
    session(tmp_path, prompt("p"), delegating, result("t", agentId="x"), call("b", 0, 50_000, model="other"))
    subagent(tmp_path, "x", prompt("q", "Look"), call("c", 0, 50_000), minute=1)
    assert causes(tmp_path, RATES | {"other": BIG}) == {}


def test_parallel_agents_of_a_trace_are_not_mixed(tmp_path):
    read = "gen_ai.usage.cache_read.input_tokens"
    agents = [(1, 0, None), (2, 1, None), (3, 1, None)]
    calls = [(4, 2, 10_000, read), (5, 3, 50_000, read), (6, 2, 11_000, read)]
    assert causes(spans(tmp_path / "a.json", *agents, *calls)) == {"cache-unused": (1, 0.065)}


def test_an_export_without_cache_counts_is_not_said_to_lack_a_cache(tmp_path):
    assert causes(spans(tmp_path / "a.json", (1, 0, None), (2, 1, 30_000), (3, 1, 40_000))) == {}


def test_calls_without_a_time_show_no_pause(tmp_path):
    records = (prompt("p"), call("a", 1000, 99_000), call("b", 0, 101_000))
    assert causes(save(tmp_path / "s1.jsonl", lines(*records, timestamp=None))) == {"cache-broken": (1, 1.15)}


def test_a_model_without_a_price_has_its_calls_counted_and_no_amount(tmp_path):
    report = ae.usage(paused(tmp_path), rates={"plain": RATES["plain"]})
    assert [(row["cost_usd"], row["unpriced_calls"]) for row in report.table("avoidable")] == [(None, 1)]
    assert "Caches rebuilt after a pause: 1 call without a price." in report.render("markdown")


@pytest.mark.parametrize(("calls", "expected"), [(1, {"long-context": (1, 0.7)}), (9, {})])
def test_a_row_that_sums_up_calls_is_no_long_context(tmp_path, calls, expected):
    events = [model_call("t", model="big", cache_read_tokens=900_000, calls=calls)]
    assert causes(write_folder(tmp_path / "e", evidence(0, events=events, outcomes=[outcome("t")]))) == expected


@pytest.mark.parametrize(
    ("ending", "is_abandoned"),
    [
        ([prompt("i", "[Request interrupted by user]")], True),
        ([result("t", "The user doesn't want to proceed with this tool use.", error=True)], True),
        ([result("t", "The user doesn't want to proceed with this tool use.", error=True), call("b", 10)], False),
        ([result("t", "No such file", error=True)], False),
        ([result("t"), prompt("p2"), prompt("i", "[Request interrupted by user]")], False),
    ],
)
def test_a_task_is_abandoned_only_if_the_user_stopped_its_last_call(tmp_path, ending, is_abandoned):
    path = session(tmp_path, prompt("p"), call("a", 1000, 0, tool("t")), *ending)
    assert causes(path) == ({"abandoned": (1, 0.006)} if is_abandoned else {})


def test_an_aborted_turn_of_codex_is_abandoned(tmp_path):
    data = rollout(1, *turn(1), count(1), *turn(2), count(2), event("turn_aborted", reason="interrupted"))
    report = ae.usage(save(tmp_path / "rollout-t1.jsonl", data))
    later = max(report.table("tasks"), key=lambda task: task["started_at"])
    assert report.table("avoidable.task_ids") == [{"code": "abandoned", "value": later["task_id"]}]


@pytest.mark.parametrize(("review_minutes", "is_named"), [(1, True), (29, False)])
def test_a_folder_keeps_the_causes_and_its_decision_names_one_that_matters(tmp_path, review_minutes, is_named):
    folder = tmp_path / "evidence"
    folder.mkdir()
    write_json(folder / "rates.json", RATES)
    ae.init(paused(tmp_path / "logs"), out=folder, **ANSWERS | {"review_minutes": review_minutes})
    ae.init(session(tmp_path / "later", prompt("p3"), call("c", 10), name="s2"), out=folder)
    ae.label(folder, [{"task_id": row["task_id"], "acceptable": True} for row in ae.usage(folder).table("tasks")])
    ae.convert(folder, out=tmp_path / "parquet", format="parquet")
    assert causes(folder) == causes(tmp_path / "parquet") == {"cache-expired": (1, 1.15)}
    steps = ae.evaluate(folder).to_dict()["next_steps"]
    assert any(step.startswith("Caches rebuilt after a pause cost up to $1.15.") for step in steps) is is_named
    assert ae.evaluate(tmp_path / "parquet").to_dict()["next_steps"] == steps


def test_groups_part_the_cache_and_each_cause(tmp_path):
    report = ae.usage(paused(tmp_path), rates=RATES, by="day")
    breakdown = report.to_dict()["breakdown"]
    assert (breakdown["cache_read_costs_usd"], breakdown["cache_write_costs_usd"]) == ([0.001, 0], [1.2375, 1.2625])
    assert breakdown["avoidable_costs_usd"] == {"cache-expired": [0, 1.15]}
    assert "with 100% of that in the day 2026-03-03" in report.render("markdown")


def test_an_empty_day_keeps_its_place_on_the_page(tmp_path):
    later = [call(day, 10, **at(f"{day}T09:00")) for day in ("04", "11")]
    path = session(tmp_path, prompt("p"), call("a", 10), *later)
    page = ae.usage(path, rates=RATES, by="day").render("html")
    assert re.findall(r'x="([0-9.]+)%" width="7.4%"', page) == ["1.3", "21.3", "91.3"]  # of ten columns
    assert "2026-03-03" in ae.usage(path, rates=RATES, by="day", until="2026-03-04").render("html")


def test_another_model_without_a_cache_pays_for_plain_input(tmp_path):
    repriced = ae.usage(paused(tmp_path), rates=RATES, price_as={"big": "plain"}).to_dict()["repriced"]
    assert (repriced["cost_usd"], repriced["saving_usd"]) == (0.4036, 2.1074)


def test_the_other_model_takes_list_prices_if_the_card_lacks_it(tmp_path):
    path = session(tmp_path, prompt("p"), call("a", fresh=100_000))
    (row,) = ae.usage(path, rates=RATES, price_as="big=gpt-4o").table("repriced.rows")
    assert (row["cost_usd"], row["matched_model"]) == (0.251, "openai/gpt-4o")


@pytest.mark.parametrize(("swap", "code"), [("bog=plain", "unknown-model"), ("big=no-such", "unknown-cost")])
def test_a_swap_that_cannot_be_priced_is_refused(tmp_path, swap, code):
    assert [problem.code for problem in ae.usage(paused(tmp_path), rates=RATES, price_as=swap).problems] == [code]


@pytest.mark.parametrize("swaps", ["big", "=plain", ["big=plain", "big=other"]])
def test_a_swap_names_two_models(tmp_path, swaps):
    with pytest.raises(ae.UsageError, match="--price-as"):
        ae.usage(paused(tmp_path), price_as=swaps)
