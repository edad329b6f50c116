import json

import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.results import read_results
from ae_kernel import EvidenceError


def row(index=0, question="q", label="a", **more):
    return {
        "testIdx": index,
        "provider": {"id": "lab:m", "label": label},
        "prompt": {"label": "SECRET"},
        "testCase": {"vars": {"question": f"SECRET {question}"}, "assert": [{"type": "is-json"}]},
        "success": True,
        "cost": 0.5,
        **more,
    }


@pytest.fixture
def read(tmp_path):
    def read_files(*files, lines=False, ran=0, **options):
        paths = [tmp_path / f"run-{number}" for number in range(len(files))]
        for path, rows in zip(paths, files, strict=True):
            document = {"evalId": "e", "results": {"results": rows, "stats": {"successes": ran}}}
            path.write_text("\n".join(map(json.dumps, rows)) if lines else json.dumps(document))
        arms = read_results(paths, ReadOptions(**options))
        assert "SECRET" not in repr(arms)
        return arms

    return read_files


@pytest.mark.parametrize("lines", [False, True])
def test_tasks_pair_across_files_in_any_order(read, lines):
    arms = read([row(0, "x"), row(1, "y\ud83d")], [row(0, "y\ud83d", "b"), row(1, "x", "b")], lines=lines)
    first, second = ([attempt.identity for attempt in arm.attempts] for arm in arms.values())
    assert first == second[::-1]
    assert first[0].input_digest != first[1].input_digest
    assert first[0].trial is None


@pytest.mark.parametrize("indexed", [False, True])
def test_repeats_are_trials_of_one_task(read, indexed):
    case = {"vars": {"q": 1}, "metadata": {"case_id": "t", "groups": ["g"]}}
    rows = [row(n, testCase=case, **({"repeatIndex": n} if indexed else {})) for n in (1, 0)]
    found = [attempt.identity for attempt in read(rows)["a"].attempts]
    assert [(i.task_id, i.trial, i.groups) for i in found] == [("t#0", 0, ("g",)), ("t#1", 1, ("g",))]


def test_only_true_duplicates_share_a_digest(read):
    other = row(2, testCase={**row()["testCase"], "assert": [{"type": "is-xml"}]})
    first, copy, third = (a.identity for a in read([row(0), row(1), other])["a"].attempts)
    assert first.input_digest == copy.input_digest != third.input_digest
    assert first.task_id != copy.task_id


def test_each_prompt_is_an_arm(read):
    second = row(prompt={"label": "SECRET 2"})
    assert (
        list(read([row(), {**second, "promptIdx": 1}])) == list(read([row()], [second])) == ["a-prompt-1", "a-prompt-2"]
    )


def test_an_error_is_told_from_a_failed_assertion(read):
    rows = [row(n, n, success=False, error="SECRET", failureReason=n, cost=0.5 * (n == 1)) for n in (1, 2)]
    rows[1]["response"] = {"error": "SECRET"}
    arm = read(rows)["a"]
    assert [(a.events[0].status, a.events[0].direct_cost_usd) for a in arm.attempts] == [("ok", 0.5), ("error", 0)]
    assert "1 attempt that errored" in arm.warnings[0]


@pytest.mark.parametrize("lines", [False, True])
def test_an_error_that_left_no_response_has_an_unknown_cost(read, lines):
    thrown = row(success=False, error="SECRET", failureReason=2, cost=0, tokenUsage={"total": 0, "numRequests": 0})
    arm = read([thrown], lines=lines)["a"]
    assert arm.attempts[0].events[0].event_type == "gap"
    assert "transform" in arm.gaps[0].problem


def test_a_replay_is_not_free(read):
    arm = read([row(cost=0, response={"cached": True, "cost": 0})])["a"]
    assert arm.attempts[0].events[0].event_type == "gap"
    assert "--no-cache" in arm.gaps[0].fix


def test_a_cost_that_the_provider_did_not_give_is_not_zero(read):
    usage = {"prompt": 100, "completion": 10, "total": 110, "completionDetails": {"cacheReadInputTokens": 60}}
    rows = [row(0, 0, cost=0, response={"tokenUsage": usage}), row(1, 1, cost=0, response={})]
    priced, blank = (attempt.events[0] for attempt in read(rows)["a"].attempts)
    assert (priced.direct_cost_usd, priced.input_tokens, priced.cache_read_tokens) == (None, 40, 60)
    assert blank.event_type == "gap"


def test_a_metric_can_be_the_outcome(read):
    rows = [row(namedScores={"tone": 0.4})]
    assert not read(rows, evaluation="tone", threshold=0.5)["a"].attempts[0].outcome.acceptable
    with pytest.raises(EvidenceError, match="--scorer one of 'tone'"):
        read(rows, evaluation="style")


def test_a_threshold_on_another_scale_is_refused(read):
    with pytest.raises(EvidenceError, match="the scores run from 4 to 4"):
        read([row(namedScores={"tone": 4})], evaluation="tone", threshold=0.5)


def test_missing_and_mixed_runs_are_refused(read):
    with pytest.raises(EvidenceError, match="holds 1 of the run's 2"):
        read([row()], ran=2)
    with pytest.raises(EvidenceError, match="different labels"):
        read([row()], [row()])
    with pytest.raises(EvidenceError, match="from two runs"):
        read([row(), row()], lines=True)


def test_the_metric_and_its_threshold_are_the_rubric(read):
    (attempt,) = read([row(namedScores={"tone": 0.7})], evaluation="tone", threshold=0.5)["a"].attempts
    assert attempt.identity.rubric_version == "tone>=0.5"


@pytest.mark.parametrize(("indexes", "absent"), [((0, 1, 2), 0), ((2, 0, 1), 0), ((0, 1, 4), 2), ((1, 2), 1)])
def test_rows_alone_that_skip_a_test_are_a_doubt(read, indexes, absent):
    rows = [row(index, index, label) for index in indexes for label in "ab"]
    for arm in read(rows, lines=True).values():
        assert [(doubt.code, doubt.problem.split()[0]) for doubt in arm.doubts] == [
            ("missing-records", str(absent))
        ] * bool(absent)
