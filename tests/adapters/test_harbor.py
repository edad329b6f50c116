"""Harbor's job folders as traces and as results, and ATIF trajectories."""

import gzip
import json
import shutil

import pytest

import agent_economics as ae
import claude_code_builders as claude
import reading
from ae_adapters import ReadOptions
from ae_adapters.store.results import read_results
from ae_cli import main
from ae_kernel import EvidenceError
from builders import evidence, write_folder
from harbor_builders import SECRET, delegation, failure, step, totals, trajectory, write, write_trial
from reading import read

CALL = (40, 10, 60, 0, 0)


def calls(traces):
    return [
        (e.input_tokens, e.output_tokens, e.cache_read_tokens, e.cache_write_tokens, e.cache_write_1h_tokens)
        for e in traces.events
        if e.event_type == "model"
    ]


def names(traces, kind):
    return [event.name for event in traces.events if event.event_type == kind]


def arms(*paths, **flags):
    return read_results(paths, ReadOptions(**flags))


def outcomes(arm):
    return {attempt.outcome.task_id: attempt.outcome.acceptable for attempt in arm.attempts}


def refusal(call, *paths, **flags):
    with pytest.raises(EvidenceError) as caught:
        call(*paths, **flags)
    return caught.value.problems[0].code


@pytest.mark.parametrize(
    ("agent", "extra", "expected"),
    [
        (
            "a",
            {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 4}},
            (31, 10, 60, 5, 4),
        ),
        ("pi", {"cache_write_tokens": 9}, (31, 10, 60, 9, 0)),
        ("opencode", {"cache_write_tokens": 9}, (40, 10, 60, 9, 0)),
        ("a", {"cache_write_tokens": "many"}, CALL),
    ],
)
def test_no_token_is_in_two_buckets(tmp_path, agent, extra, expected):
    traces = read(write(tmp_path / "run.json", trajectory(step(1, extra=extra), name=agent)))
    assert (traces.source_id, calls(traces)) == ("source.atif", [expected])


def test_repeated_metrics_are_one_call_and_one_step_shows_that_writes_are_apart(tmp_path):
    large, small = {"cache_creation_input_tokens": 500}, {"cache_creation_input_tokens": 5}
    steps = [step(1, extra=large, tools=["a"]), step(2, extra=large, tools=["b"]), step(3, extra=small)]
    trial = write_trial(tmp_path, agent_result=totals(300, 30))
    write(trial / "agent/trajectory.json", trajectory(*steps, name="claude-code"))
    traces = read(tmp_path)
    assert calls(traces) == [(40, 10, 60, 500, 0), (40, 10, 60, 5, 0)]
    assert (names(traces, "tool"), traces.gaps) == (["a", "b"], {})


def test_equal_steps_of_any_other_agent_are_two_calls(tmp_path):
    assert calls(read(write(tmp_path / "a.json", trajectory(step(1), step(2))))) == [CALL, CALL]


def test_steps_that_count_their_own_calls_are_not_merged(tmp_path):
    traces = read(write(tmp_path / "a.json", trajectory(step(1, llm_call_count=1), step(2, llm_call_count=3))))
    assert [event.calls for event in traces.events] == [1, 3]


@pytest.mark.parametrize("given", ["", "trajectory.json"])
def test_subagents_and_continuations_belong_to_the_task_that_began_them(tmp_path, given):
    first = step(1, tools=["bash"])
    embedded = [trajectory(step(4, 62), name="inner", trajectory_id="c")]
    references = (delegation(2, trajectory_path="/logs/agent/a.json"), delegation(3, trajectory_id="c"))
    main_file = trajectory(first, *references, subagent_trajectories=embedded, continued_trajectory_ref="next.json")
    write(tmp_path / "trajectory.json", main_file | {"final_metrics": {"total_cost_usd": 1}})
    write(tmp_path / "a.json", trajectory(step(9, tools=["x"], is_copied_context=True), step(5, 61), name="outer"))
    last = trajectory(first, step(6, 63), continued_trajectory_ref="trajectory.json")
    write(tmp_path / "next.json", last | {"final_metrics": {"total_cost_usd": 3}, "continued_trajectory_ref": None})
    traces = read(tmp_path / given, attributes=("agent",))
    assert [call[0] for call in calls(traces)] == [40, 1, 2, 3]
    assert list(traces.agents.values()) == ["main", "main", "outer", "inner", "main"]
    assert (len(traces.starts), traces.gaps, reading.stated_usd(traces)) == (1, {}, 3)


def test_another_run_under_the_same_file_name_is_another_task(tmp_path):
    runs = [read(write(tmp_path / "trajectory.json", trajectory(step(1), session_id=name))) for name in "ab"]
    assert runs[0].starts.keys().isdisjoint(runs[1].starts)


def test_files_that_continue_each_other_in_a_circle_count_once(tmp_path):
    write(tmp_path / "a.json", trajectory(step(1), continued_trajectory_ref="b.json"))
    write(tmp_path / "b.json", trajectory(step(2, 61), continued_trajectory_ref="a.json"))
    assert sorted(call[0] for call in calls(read(tmp_path))) == [1, 40]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"steps": [step(1), delegation(2, trajectory_path="gone.json")]}, "trajectory absent"),
        ({"agent_result": totals(900)}, "steps missing"),
        ({"steps": [step(1, None)], "agent_result": totals(None, None, None)}, "usage not recorded"),
        ({"steps": (), "agent_result": totals(0, 0, 0, 0)}, "usage not recorded"),
        ({"steps": [step(1), step(2, None, llm_call_count=1)], "agent_result": None}, "usage not recorded"),
    ],
)
def test_lost_usage_is_a_gap(tmp_path, changes, cause):
    write_trial(tmp_path, cost=None, **changes)
    traces = read(tmp_path)
    assert (names(traces, "gap"), len(traces.gaps)) == ([cause], 1)
    assert cause in arms(tmp_path)["agent/large"].gaps[0].problem


def test_a_cut_trajectory_gives_way_to_the_totals_and_is_refused_when_named(tmp_path):
    file = write_trial(tmp_path) / "agent/trajectory.json"
    file.write_bytes(file.read_bytes()[:-40])
    traces = read(tmp_path)
    assert (calls(traces), traces.events[0].unknown_calls) == ([CALL], True)
    assert any("cannot be read" in warning for warning in traces.warnings)
    assert refusal(read, file) == "cut-off"
    assert names(read(file.parent), "gap") == ["trajectory unreadable"]


@pytest.mark.parametrize(("other", "models"), [(totals(70, 5), ["a", "b"]), (totals(61, 5), ["large"])])
def test_totals_are_split_by_model_only_if_that_loses_nothing(tmp_path, other, models):
    write_trial(tmp_path, steps=(), agent_result=totals(170, 15, 120, model_usage={"a": totals(), "b": other}))
    assert [event.model for event in read(tmp_path).events] == models


def test_a_trial_that_failed_before_the_agent_ran_is_a_free_failure(tmp_path):
    write_trial(tmp_path)
    write_trial(tmp_path, "t1", steps=(), reward=None, agent_result=None, exception_info=failure("RuntimeError"))
    traces = read(tmp_path, evaluation="reward")
    assert (traces.labels, traces.gaps, calls(traces)) == ({"t0__large": True, "t1__large": False}, {}, [CALL])


def test_rewards_are_labels_only_when_named(tmp_path):
    write_trial(tmp_path)
    assert read(tmp_path).labels == {}
    assert read(tmp_path, evaluation="style", threshold=0.6).labels == {"t0__large": False}
    assert refusal(read, tmp_path, evaluation="style") == "threshold-needed"
    assert refusal(read, tmp_path, evaluation="other") == "unknown-evaluation"


def test_each_step_of_a_task_counts_once_though_the_agent_resumes(tmp_path):
    phases = [{"step_name": name, "agent_result": totals(cost=0.25)} for name in ("one", "two")]
    folder = write_trial(tmp_path, steps=(), agent_result=None, step_results=phases)
    write(folder / "steps/one/agent/trajectory.json", trajectory(step(1)))
    write(folder / "steps/two/agent/trajectory.json", trajectory(step(1), step(2, 101)))
    traces = read(tmp_path)
    assert ([call[0] for call in calls(traces)], reading.stated_usd(traces)) == ([40, 41], 0.5)


def test_copies_and_the_agents_own_logs_add_nothing(tmp_path):
    folder = write_trial(tmp_path / "job")
    transcript = claude.lines(claude.prompt("p"), claude.reply("a"))
    (folder / "agent/claude-code.jsonl").write_bytes(transcript)
    shutil.copytree(tmp_path / "job", tmp_path / "copy")
    shutil.copy(folder / "agent/trajectory.json", tmp_path / "loose.json")
    for paths in ([tmp_path], [folder / "agent"], [folder / "result.json", folder / "agent/trajectory.json"]):
        assert calls(read(*paths)) == [CALL]
    (tmp_path / "session.jsonl").write_bytes(transcript)
    assert (len(calls(read(tmp_path))), len(read(tmp_path).sources)) == (2, 2)


def test_a_regrade_takes_the_place_of_its_source(tmp_path):
    write_trial(tmp_path / "a", reward=0.0)
    config = {"source_trial": {"trial_id": "id-t0__large"}}
    write_trial(tmp_path / "b", name="again", config=config, started_at="2026-03-02T10:00:00Z")
    assert (calls(read(tmp_path)), outcomes(arms(tmp_path)["agent/large"])) == ([CALL], {"t0": True})


@pytest.mark.parametrize(
    "saved",
    [
        lambda path, value: path.with_suffix(".json.gz").write_bytes(gzip.compress(json.dumps(value).encode())),
        lambda path, value: path.write_text(json.dumps(value | {"new": float("nan")}, sort_keys=True), "utf-8-sig"),
    ],
)
def test_other_forms_of_the_files_read_alike(tmp_path, saved):
    write_trial(tmp_path)
    clean = read(tmp_path)
    for path in list(tmp_path.rglob("*.json")):
        value = json.loads(path.read_text())
        path.unlink()
        saved(path, value)
    assert read(tmp_path).events == clean.events
    assert list(arms(tmp_path)) == ["agent/large"]


def test_absent_trials_and_retries_are_doubts(tmp_path):
    write_trial(tmp_path)
    record = write(tmp_path / "result.json", {"n_total_trials": 5, "stats": {"n_retries": 2}})
    for absent, retried in (read(record).doubts, arms(tmp_path)["agent/large"].doubts):
        assert absent.problem.startswith("4 trials that the job lists")
        assert retried.problem.startswith("2 attempts that Harbor retried")
    assert len(read(tmp_path / "t0__large").doubts) == 1, "a trial that is named alone is all that was asked for"


def test_a_job_record_that_lists_its_trials_hides_none(tmp_path):
    write_trial(tmp_path)
    write(tmp_path / "result.json", {"n_total_trials": 1, "stats": {}, "trial_results": [{"trial_name": "t0__large"}]})
    assert calls(read(tmp_path)) == [CALL]


def test_a_job_reads_alike_when_a_shell_lists_its_entries(tmp_path):
    write_trial(tmp_path)
    write(tmp_path / "result.json", {"n_total_trials": 1, "stats": {}})
    write(tmp_path / "config.json", {"n_attempts": 1})
    (tmp_path / "job.log").write_text("started")
    assert read(*tmp_path.iterdir()) == read(tmp_path)
    assert arms(*tmp_path.iterdir()) == arms(tmp_path)


def test_the_content_is_shown_and_never_stored(tmp_path):
    used = step(1, tools=["bash"], observation={"results": [{"content": [{"type": "text", "text": "done"}]}]})
    write_trial(tmp_path / "job", steps=[used, step(2, 101)], exception_info=failure("AgentTimeoutError"))
    job = [tmp_path / "job"]
    content = reading.content(*job)["t0__large"]
    assert (content.request, content.answer) == (f"Do {SECRET}", f"{SECRET} 2")
    assert [(each.kind, each.result) for each in content.steps] == [("message", ""), ("command", "done"), ("error", "")]
    ae.init(job, out=tmp_path / "out")
    assert not [path for path in (tmp_path / "out").rglob("*.*") if SECRET in path.read_text()]


def test_trials_of_one_task_are_one_input_also_beside_another_source(tmp_path):
    for name in ("a", "b"):
        write_trial(tmp_path / "all/job", name=name)
    (tmp_path / "all/session.jsonl").write_bytes(claude.lines(claude.prompt("p"), claude.reply("a")))
    ae.init(tmp_path / "all", out=tmp_path / "out")
    manifest = json.loads((tmp_path / "out/traces.json").read_text())["task_manifest"]
    assert (len(manifest), len({identity["input_digest"] for identity in manifest})) == (3, 2)


def test_usage_groups_by_what_a_trial_records(tmp_path):
    write_trial(tmp_path, "t0", "a")
    write_trial(tmp_path, "t1", "b")
    found = read(tmp_path, attributes=("arm", "task_name")).attributes
    assert found == {"arm": {"t0__a": "agent/a", "t1__b": "agent/b"}, "task_name": {"t0__a": "t0", "t1__b": "t1"}}


def test_errors_fail_unless_the_reward_is_valid_and_keep_their_cost(tmp_path):
    late = failure("AgentTimeoutError")
    write_trial(tmp_path, name="z", exception_info=late, steps=[step(1), step(2, 300)])
    write_trial(tmp_path, name="y", exception_info=late, reward_valid=False, started_at="2026-03-01T11:00:00Z")
    write_trial(tmp_path, name="x", exception_info=late, reward=None, started_at="2026-03-01T12:00:00Z")
    arm = arms(tmp_path)["agent/large"]
    assert outcomes(arm) == {"t0#1": True, "t0#2": False, "t0#3": False}
    costs = [sum(event.direct_cost_usd for event in attempt.events) for attempt in arm.attempts]
    assert costs == pytest.approx([0.5] * 3)


def test_other_settings_make_another_arm_and_stay_private(tmp_path):
    write_trial(tmp_path / "with", name="a", kwargs={"prompt": SECRET})
    write_trial(tmp_path / "without", name="b")
    assert list(arms(tmp_path)) == ["agent/large@with", "agent/large@without"]
    assert SECRET not in repr(arms(tmp_path))


def test_an_unfinished_trial_counts_as_spend_and_is_no_result(tmp_path):
    write(tmp_path / "config.json", {"n_attempts": 2})
    write_trial(tmp_path)
    (write_trial(tmp_path, "t1") / "result.json").unlink()
    write_trial(tmp_path, "t2", exception_info=failure("CancelledError"))
    assert calls(read(tmp_path)) == [CALL] * 3
    assert refusal(arms, tmp_path) == "unfinished-run"
    assert outcomes(arms(tmp_path, under_way=True)["agent/large"]) == {"t0#1": True}


def test_a_damaged_result_is_named_with_its_fault(tmp_path):
    (write_trial(tmp_path) / "result.json").write_text("")
    assert "t0__large/result.json is empty" in read(tmp_path).warnings[0]
    assert refusal(arms, tmp_path) == "empty-input"


def test_an_edited_task_is_not_paired(tmp_path, capsys):
    write_trial(tmp_path, model="a")
    write_trial(tmp_path, model="b", task_checksum="f" * 64)
    assert main(["compare", str(tmp_path), "--reference", "agent/a"]) != 0
    assert "input_digest differs" in capsys.readouterr().err


def test_a_job_makes_a_study_that_status_follows(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "five", evidence(3))
    for number in range(4):
        write_trial(tmp_path / "job", f"t{number}", "large", cost=1)
        write_trial(tmp_path / "job", f"t{number}", "small", cost=0.25)
    terms = (
        "--max-breakage-rate 0.9 --min-cost-reduction-rate 0.1 --policy five/policy.json --baseline five/baseline.json"
    )
    assert main(f"plan job --reference agent/large {terms} --out study".split()) == 0
    (tmp_path / "job/t3__small/result.json").unlink()
    capsys.readouterr()
    assert main(["status", "study", "job"]) == 0
    assert "t3" in capsys.readouterr().out
