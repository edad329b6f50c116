"""Running totals: continued runs of `claude -p`, and the cost states of sessions."""

import json

import pytest

import reading
from claude_code_builders import calls, counts, prompt, read, reply, save, session, subagent, usage

FIRST, SECOND, THIRD = (700, 90), (310, 40), (55, 8)


def summed(*spends):
    return tuple(map(sum, zip(*spends, strict=True)))


def by_model(**models):
    return {name: {"inputTokens": fresh, "outputTokens": output} for name, (fresh, output) in models.items()}


def run(folder, name, own, *unlisted, of="s1", version="2.1.300", used=None, models=None):
    """One process with one call, whose totals also hold `unlisted`. Without a version, it is the `json` output."""
    total = summed(own, *unlisted)
    result = {
        "type": "result",
        "uuid": f"end-{name}",
        "usage": used or usage(*own),
        "modelUsage": models or by_model(big=total),
        "total_cost_usd": sum(total) / 1000,
    }
    init = {"type": "system", "subtype": "init", "uuid": name, "claude_code_version": version}
    rows = [init, reply(name, used=usage(own[0], 1), stop=None), result] if version else [result]
    return save(folder / f"{name}.jsonl", "".join(json.dumps(r | {"session_id": of}) + "\n" for r in rows).encode())


def spends(traces):
    found = {}
    for call in calls(traces).values():
        task = call.task_id.rpartition("-")[2]
        found[task] = summed(found.get(task, (0, 0)), counts(call)[:2])
    return found


def state(*spends, **models):
    total = summed(*spends)
    return {"type": "cost-state", "totalCostUSD": sum(total) / 1000, "modelUsage": by_model(big=total, **models)}


def mentions(traces, words):
    return any(words in warning for warning in traces.warnings)


@pytest.mark.parametrize("version", ["2.1.277", "3.0.0-beta", None])
@pytest.mark.parametrize("sessions", ["sss", "sft"], ids=["resumed", "forked"])
def test_a_continued_run_costs_only_what_it_added(tmp_path, sessions, version):
    run(tmp_path, "z", FIRST, of=sessions[0], version=version)
    run(tmp_path, "a", SECOND, FIRST, of=sessions[1], version=version)
    last = run(tmp_path, "m", THIRD, FIRST, SECOND, of=sessions[2], version=version)
    save(tmp_path / "copy.jsonl", last.read_bytes())
    traces = read(tmp_path)
    assert spends(traces) == {"z": FIRST, "a": SECOND, "m": THIRD}
    assert reading.stated_usd(traces) == pytest.approx(1.203)
    assert not mentions(traces, "earlier")


def test_two_branches_of_one_run_both_begin_at_it(tmp_path):
    run(tmp_path, "a", FIRST)
    run(tmp_path, "b", THIRD, FIRST)
    run(tmp_path, "c", SECOND, FIRST, of="fork")
    assert spends(read(tmp_path)) == {"a": FIRST, "b": THIRD, "c": SECOND}


def test_a_fork_may_change_the_model(tmp_path):
    run(tmp_path, "a", FIRST)
    run(tmp_path, "b", SECOND, of="fork", version=None, models=by_model(big=FIRST, small=SECOND))
    assert spends(read(tmp_path)) == {"a": FIRST, "b": SECOND}


@pytest.mark.parametrize(("of", "version"), [("s1", "2.1.276"), ("other", "2.1.300")], ids=["old", "unrelated"])
def test_a_small_run_is_not_taken_off_a_run_that_began_at_zero(tmp_path, of, version):
    run(tmp_path, "a", THIRD, version=version)
    run(tmp_path, "b", SECOND, FIRST, of=of, version=version)
    assert spends(read(tmp_path)) == {"a": THIRD, "b": summed(SECOND, FIRST)}


@pytest.mark.parametrize("version", ["2.1.300", None])
def test_a_resumed_run_keeps_its_unlisted_calls(tmp_path, version):
    run(tmp_path, "a", FIRST, version=version)
    run(tmp_path, "b", SECOND, FIRST, THIRD, version=version)
    traces = read(tmp_path)
    assert spends(traces) == {"a": FIRST, "b": summed(SECOND, THIRD)}
    assert mentions(traces, "taken to continue") is (version is None)


@pytest.mark.parametrize(("version", "warned"), [("2.1.300", True), (None, True), ("2.1.276", False)])
def test_an_excess_without_the_earlier_run_is_counted_and_named(tmp_path, version, warned):
    traces = read(run(tmp_path, "b", SECOND, FIRST, version=version))
    assert spends(traces) == {"b": summed(FIRST, SECOND)}
    assert mentions(traces, "earlier spend of a resumed") is warned


def test_a_run_may_be_forked_from_a_transcript(tmp_path):
    session(tmp_path, prompt("p"), reply("a", used=usage(*FIRST)), state(FIRST))
    run(tmp_path, "b", SECOND, FIRST, of="fork")
    traces = read(tmp_path)
    assert spends(traces) == {"p": FIRST, "b": SECOND}
    assert reading.stated_usd(traces) == pytest.approx(1.14)


def test_totals_that_give_the_lifetime_of_cache_writes_are_split_by_it(tmp_path):
    models = by_model(big=FIRST, small=THIRD)
    models["small"] |= {"cacheCreationInputTokens": 100, "cacheCreationEphemeral1hInputTokens": 60}
    assert counts(calls(read(run(tmp_path, "a", FIRST, models=models)))["end-a:small"]) == [*THIRD, 0, 40, 60]


@pytest.mark.parametrize("version", ["2.1.300", None])
@pytest.mark.parametrize("listed", [{}, {"shy": THIRD}])
def test_a_runs_declined_attempt_counts_once(tmp_path, listed, version):
    steps = [usage(*THIRD, type="message", model="shy"), usage(*FIRST, type="fallback_message", model="big")]
    models = by_model(big=FIRST, **listed)
    traces = read(run(tmp_path, "a", FIRST, used=usage(*FIRST, iterations=steps), models=models, version=version))
    assert {call.model: tuple(counts(call)[:2]) for call in calls(traces).values()} == {"big": FIRST, "shy": THIRD}


def test_the_last_cost_state_covers_the_calls_before_it(tmp_path):
    rows = [reply("a", used=usage(*FIRST)), state(FIRST), reply("b", used=usage(*SECOND))]
    session(tmp_path, prompt("p"), *rows, state(FIRST, SECOND, THIRD), reply("late"))
    subagent(tmp_path, "x", reply("c", used=usage(*THIRD)), minute=2)
    traces = read(tmp_path)
    (stated,) = traces.stated_costs
    assert (stated.usd, stated.event_ids, traces.warnings) == (1.203, ("msg_a", "msg_b", "msg_c"), [])


def test_tokens_that_only_a_cost_state_has_are_named(tmp_path):
    traces = read(session(tmp_path, prompt("p"), reply("a", used=usage(*FIRST)), state(FIRST, small=THIRD)))
    assert mentions(traces, "s1.jsonl, line 3: 1 session that states more tokens than its rows show")


@pytest.mark.parametrize("carried", [[FIRST], []], ids=["carried", "from_zero"])
def test_a_fork_and_a_copy_do_not_state_their_origins_cost_again(tmp_path, carried):
    shared = [prompt("p"), reply("a", used=usage(*FIRST))]
    original = session(tmp_path, *shared, state(FIRST))
    save(tmp_path / "backup/s1.jsonl", original.read_bytes())
    session(tmp_path, *shared, prompt("q"), reply("b", used=usage(*SECOND)), state(SECOND, *carried), name="fork")
    traces = read(tmp_path)
    assert (reading.stated_usd(traces), traces.warnings) == (pytest.approx(1.14), [])


@pytest.mark.parametrize("given", ["", "s1.jsonl"])
def test_a_record_of_model_calls_is_named(tmp_path, given):
    session(tmp_path, prompt("p"), reply("a"))
    save(tmp_path / "s1/subagents/model-calls/calls.jsonl.record", b"SECRET\n")
    (warning,) = read(tmp_path / given).warnings
    assert warning.startswith("s1.jsonl, line 1: 1 record of model calls skipped")
