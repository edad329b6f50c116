import json

import pytest

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_adapters.io.zstandard import zipfile
from ae_adapters.reading.task_ids import text_digest
from ae_adapters.store.results import read_results
from ae_kernel import EvidenceError

USAGE = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}


def call(usage=USAGE, **more):
    return {"event": "model", "model": "lab/m", "output": {"usage": usage}, **more}


def sample(name="t", value="C", **more):
    scores = {"match": {"value": value, "answer": "SECRET"}}
    return {"id": name, "epoch": 1, "input": f"SECRET {name}", "scores": scores, "events": [call()], **more}


@pytest.fixture
def read(tmp_path):
    def read_log(*samples, packing=None, status="success", planned=None, spec=None, **options):
        header = {
            "version": 2,
            "status": status,
            "eval": spec or {},
            "results": {"total_samples": planned or len(samples)},
        }
        path = tmp_path / ("run.json" if packing is None else "run.eval")
        if packing is None:
            path.write_text(json.dumps({**header, "samples": samples}))
        else:
            with zipfile.ZipFile(path, "w", packing) as archive:
                for item in samples:
                    archive.writestr(f"samples/{item['id']}_epoch_{item['epoch']}.json", json.dumps(item))
                archive.writestr("_journal/start.json" if status == "started" else "header.json", json.dumps(header))
        arm = read_results([path], ReadOptions(**options))["run"]
        assert "SECRET" not in repr(arm)
        return arm

    return read_log


def tokens(arm):
    return [(e.input_tokens, e.output_tokens, e.cache_read_tokens) for e in arm.attempts[0].events]


@pytest.mark.parametrize("packing", [None, zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_an_errored_attempt_fails_and_keeps_its_spend(read, packing):
    events = [call({**USAGE, "total_cost": 0.5}), {"event": "tool"}, call(None, error="SECRET")]
    arm = read(sample(), sample(epoch=2, scores={}, error={"message": "SECRET"}, events=events), packing=packing)
    assert [(a.identity.task_id, a.outcome.acceptable) for a in arm.attempts] == [("t#1", True), ("t#2", False)]
    assert {(a.identity.input_digest, a.identity.rubric_version) for a in arm.attempts} == {
        (text_digest("SECRET t"), "match")
    }
    spent = arm.attempts[1].events
    assert (sum(e.direct_cost_usd for e in spent), sum(e.calls for e in spent)) == (0.5, 3)
    assert "1 attempt that errored" in arm.warnings[0]


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        ({"input_tokens_cache_read": 60, "total_tokens": 180}, (100, 20, 60)),
        ({"input_tokens_cache_read": 60}, (40, 20, 60)),
        ({"reasoning_tokens": 15}, (100, 20, 0)),
        ({"reasoning_tokens": 15, "total_tokens": 135}, (100, 35, 0)),
        ({"reasoning_tokens": 15, "input_tokens_cache_read": 60, "total_tokens": 135}, (40, 35, 60)),
        ({"reasoning_tokens": 15, "input_tokens_cache_read": 60, "total_tokens": 195}, (100, 35, 60)),
    ],
)
def test_token_buckets_are_disjoint(read, usage, expected):
    assert tokens(read(sample(events=[call(USAGE | usage)]))) == [expected]


@pytest.mark.parametrize(
    "opening",
    [{"event": "span_begin", "id": "s", "type": "scorers"}, {"event": "step", "type": "scorer", "action": "begin"}],
)
def test_a_graders_calls_are_left_out(read, opening):
    total = {"lab/m": {key: 3 * count for key, count in USAGE.items()}}
    arm = read(
        sample(events=[call(), {"event": "subtask", "events": [call()]}, opening, call(span_id="s")], model_usage=total)
    )
    assert tokens(arm) == [(100, 20, 0)] * 2
    assert "1 model call that a grader made" in arm.warnings[0]


def test_usage_beyond_the_transcript_is_counted(read):
    arm = read(sample(model_usage={"lab/m": {"input_tokens": 150, "output_tokens": 25, "total_tokens": 175}}))
    assert tokens(arm) == [(100, 20, 0), (50, 5, 0)]
    assert arm.attempts[0].events[1].unknown_calls


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"events": [call(cache="read")]}, "--cache"),
        ({"events": [call(None)]}, "--assume"),
        ({"events": []}, "--assume"),
        ({"error_retries": [{"events": [call()]}]}, "--retry-on-error"),
    ],
)
def test_missing_spend_is_a_gap(read, change, remedy):
    arm = read(sample(**change))
    assert arm.attempts[0].events[-1].event_type == "gap"
    assert remedy in arm.gaps[0].fix


def test_open_choices_are_flags(read):
    both = sample(scores={"match": {"value": "P"}, "rubric": {"value": {"tone": 0}}})
    with pytest.raises(EvidenceError, match=r"--scorer one of 'match', 'rubric\.tone'"):
        read(both)
    with pytest.raises(EvidenceError, match="--threshold"):
        read(both, evaluation="match")
    assert read(both, evaluation="match", threshold=0.5).attempts[0].outcome.acceptable
    assert not read(both, evaluation="rubric.tone").attempts[0].outcome.acceptable


def test_a_threshold_on_another_scale_is_refused(read):
    with pytest.raises(EvidenceError, match="the scores run from 2 to 9"):
        read(sample("a", 2), sample("b", 9), threshold=0.8)


def test_an_unscored_attempt_stays_in_the_denominator(read):
    arm = read(sample("a"), sample("b", float("nan")))
    assert [(a.identity.task_id, a.outcome.acceptable) for a in arm.attempts] == [("a", True), ("b", False)]
    assert "got no score" in arm.warnings[0]


def test_a_score_that_is_text_is_not_quoted(read):
    with pytest.raises(EvidenceError, match="not a grade") as refusal:
        read(sample(value="SECRET"))
    assert "SECRET" not in str(refusal.value)


@pytest.mark.parametrize("state", [{"status": "cancelled"}, {"status": "started"}, {"planned": 2}])
@pytest.mark.parametrize("packing", [None, zipfile.ZIP_DEFLATED])
def test_an_unfinished_log_is_refused(read, state, packing):
    with pytest.raises(EvidenceError, match="eval-retry"):
        read(sample(), packing=packing, **state)


def test_only_true_duplicates_share_a_digest(read):
    details = [{"target": "x"}, {"target": "y"}, {"target": "y", "metadata": {"group": "g"}}, {"target": "x"}]
    arm = read(*(sample(index, input="same", **more) for index, more in enumerate(details)))
    digests = [attempt.identity.input_digest for attempt in arm.attempts]
    assert (len(set(digests)), digests[0]) == (3, digests[3])
    assert arm.attempts[2].identity.groups == ("g",)


def test_message_ids_do_not_enter_the_digest(read):
    first, second = (read(sample(input=[{"id": key, "role": "user", "content": "q"}])) for key in "ab")
    assert first.attempts[0].identity == second.attempts[0].identity


def billed(arm):
    return [(e.model, e.input_tokens, e.cache_write_tokens, e.cache_write_1h_tokens) for e in arm.attempts[0].events]


def test_a_scorer_that_was_added_later_is_no_cost_of_the_agent(read):
    later = {"event": "span_begin", "id": "s", "type": "scorer", "parent_id": "absent"}
    inner = {"event": "span_begin", "id": "i", "type": "agent", "parent_id": "s"}
    totals = {"lab/m": {field: 3 * count for field, count in USAGE.items()}}
    events = [call(), later, call(span_id="s"), inner, call(span_id="i")]
    assert tokens(read(sample(events=events, model_usage=totals))) == [(100, 20, 0)]


@pytest.mark.parametrize(("tier", "name"), [("priority", "lab/m:priority"), ("flex", "lab/m:flex"), ("auto", "lab/m")])
def test_a_service_tier_names_the_model_that_has_it(read, tier, name):
    spec = {"model": "lab/m", "model_args": {"service_tier": tier}, "model_roles": {"aide": {"model": "lab/m"}}}
    events = [call(), call(role="aide"), call(model="lab/other")]
    arm = read(sample(events=events), sample("u", events=[], model_usage={"lab/m": USAGE}), spec=spec)
    assert [event.model for attempt in arm.attempts for event in attempt.events] == [name, "lab/m", "lab/other", name]


@pytest.mark.parametrize(
    ("config", "name"),
    [({"batch": True}, "openai/m:batch"), ({"extra_body": {"service_tier": "flex"}}, "openai/m:flex")],
)
def test_the_settings_of_a_call_may_choose_its_tier(read, config, name):
    arm = read(sample(events=[call({**USAGE, "total_cost": 0.5}, model="openai/m", config=config)]))
    assert [(event.model, event.direct_cost_usd) for event in arm.attempts[0].events] == [(name, None)]


@pytest.mark.parametrize(
    ("model", "ttl", "version", "hours"),
    [
        ("anthropic/m", "1h", "0.3.251", [1, 1, 1, 1]),
        ("anthropic/m", "5m", "0.3.298", [0, 0, 0, 0]),
        ("anthropic/m", None, "0.3.298", [0, 0, 1, 1]),
        ("anthropic/m", None, "0.3.251", [0, 0, 0, 0]),
        ("anthropic/vertex/m", None, "0.3.298", [0, 0, 0, 0]),
    ],
)
def test_cache_writes_last_an_hour_by_argument_or_after_a_pause(read, model, ttl, version, hours):
    used = {**USAGE, "input_tokens_cache_write": 70, "total_tokens": 190}
    events = [call(used, model=model, timestamp=f"2026-03-02T09:{minute}:00Z") for minute in (10, 15, 21, 22)]
    spec = {"model": model, "model_args": {"cache_ttl": ttl}, "packages": {"inspect_ai": version}}
    assert billed(read(sample(events=events), spec=spec)) == [(model, 100, 70 * (1 - n), 70 * n) for n in hours]


def test_each_attempt_of_a_fallback_is_billed_on_its_own_model(read):
    steps = [
        {"type": "message", "model": "m", "input_tokens": 300, "output_tokens": 9},
        {"type": "fallback_message", "model": "bold", "input_tokens": 100, "output_tokens": 20},
    ]
    output = {"usage": USAGE, "fallback": {"fallback_model": "bold", "metadata": {"iterations": steps}}}
    arm = read(sample(events=[call(output=output)], model_usage={"lab/m": USAGE}))
    assert billed(arm) == [("lab/bold", 100, 0, 0), ("lab/m", 300, 0, 0)]


def test_usage_costs_a_log_whatever_its_scores(read, tmp_path):
    scores = {"a": {"value": 0.4}, "b": {"value": "C"}}
    priced = [call({**USAGE, "total_cost": 0.25})]
    read(sample("x", scores=scores, events=priced), sample("y", scores=scores, events=priced), evaluation="b")
    totals = ae.usage(tmp_path / "run.json").to_dict()["totals"]
    assert (totals["tasks"], totals["model_calls"], totals["known_cost_usd"]) == (2, 2, 0.5)


def test_scores_that_cannot_be_trusted_are_doubts(read):
    arm = read(sample("x", scores={}), sample("y", invalidation={"author": "someone"}))
    assert [doubt.code for doubt in arm.doubts] == ["unsound-scores", "unscored-attempts"]
