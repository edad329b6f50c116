import json

import pytest

from builders import BASELINE, POLICY, write_csv, write_json

ASSUMED = [
    f"--assume={field}"
    for field in ("business_value_usd=10", "human_minutes=0", "remediation_cost_usd=0", "incident_loss_usd=0")
]


def results(tasks=100, **more):
    arms = {"now": (1, 0), "lean": (0.5, 0), "tiny": (0.1, 30), "near": (0.7, 3)}
    return [
        {"arm": arm, "task_id": f"t{n}", "acceptable": n >= lost, "cost_usd": cost, "calls": 2} | more
        for arm, (cost, lost) in arms.items()
        for n in range(tasks)
    ]


@pytest.fixture
def compare(cli, tmp_path):
    return lambda rows, *words: cli("compare", write_csv(tmp_path / "r.csv", rows), "--reference", "now", *words)


@pytest.fixture
def plan(cli, tmp_path):
    def run(rows, *words, out="study"):
        settings = [
            f"--{n}={write_json(tmp_path / f'{n}.json', v)}" for n, v in (("policy", POLICY), ("baseline", BASELINE))
        ]
        return cli(
            "plan", write_csv(tmp_path / "r.csv", rows), "--reference=now", "--out", tmp_path / out, *settings, *words
        )

    return run


def decided(cli, folder):
    cli("frontier", folder, "--output-dir", folder / "report")
    return json.loads((folder / "report/frontier.json").read_text())


def test_the_comparison_as_printed(compare, pinned):
    assert compare(results()).out.encode() == pinned("md")


def test_a_comparison_never_adopts(compare, tmp_path):
    done = compare(results(), "--format", "json", "--output-dir", tmp_path / "out")
    assert (done.code, done.json["decision"], done.json["selected_arm"]) == (0, "EXPLORATORY", None)
    assert not any(row["eligible"] for row in done.json["comparisons"])
    assert (tmp_path / "out/frontier.json").read_text() == done.out
    assert all(
        "matched by ID only" in (tmp_path / f"out/frontier.{kind}").read_text() for kind in ("md", "json", "svg")
    )


def test_the_headline_says_when_recorded_minutes_are_left_out(compare):
    rows = results(human_minutes=6)
    assert "people's time" in compare(rows).out.splitlines()[2]
    assert "people's time" not in compare(rows, "--human-hourly-cost-usd=30").out.splitlines()[2]


def test_arms_that_share_no_task_id_are_each_told_so_once(compare):
    rows = [row | {"task_id": f"{row['arm']}-{row['task_id']}"} for row in results()]
    done = compare(rows)
    candidates = len({row["arm"] for row in rows}) - 1
    assert (done.code, done.err.count("error:"), done.err.count("shares no task ID")) == (2, candidates, candidates)


def test_a_recorded_cost_counts_and_its_blanks_are_unknown(compare):
    rows = results(incident_loss_usd=1, human_minutes=6)
    report = compare(rows, "--format", "json").json
    assert (report["cost_components"], report["arms"][0]["mean_effective_cost_usd"]) == (["run cost", "incidents"], 2)
    assert "--human-hourly-cost-usd" in " ".join(report["warnings"])
    assert compare(rows, "--format=json", "--human-hourly-cost-usd=30").json["arms"][0]["mean_effective_cost_usd"] == 5
    rows[150]["incident_loss_usd"] = None
    assert "arm 'lean', r.csv, row 152" in compare(rows).err
    assert compare(rows, "--assume", "incident_loss_usd=1").code == 0


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (results()[:-1], "arm 'near': lacks 1 task ('t99')"),
        (results()[100:], "Name one of"),
        (results()[:100], "there is no candidate"),
        (results(cost_usd=None), "r.csv, row 2"),
        (results(cost_usd=0), "costs nothing"),
    ],
)
def test_results_that_do_not_pair_up_are_incomplete(compare, rows, cause):
    done = compare(rows, "--format", "json")
    assert (done.code, done.json["decision"]) == (2, "INCOMPLETE")
    assert cause in done.err


def test_results_become_a_study_that_is_not_predeclared(plan, compare, cli, tmp_path):
    assert plan(results(), "--max-net-loss-rate=0.06", "--min-cost-reduction-rate=0.2", *ASSUMED).code == 0
    report = decided(cli, tmp_path / "study")
    assert (report["selected_arm"], report["predeclared"], report["plan"]["quality_rule"]) == ("lean", False, "net")
    assert all("not predeclared" in path.read_text() for path in (tmp_path / "study/report").iterdir())
    quick = compare(results(), "--format", "json").json
    for key in ("net_change_lower", "cost_reduction_rate_lower", "breakage_rate_upper"):
        assert [row[key] for row in report["comparisons"]] == [row[key] for row in quick["comparisons"]]


def test_plan_says_what_will_keep_a_study_from_passing(plan, cli, tmp_path):
    done = plan(results(20), "--max-net-loss-rate=0.05", "--min-cost-reduction-rate=0.2", "--arm", "lean")
    assert "20 tasks cannot pass even without harm, which takes 73" in done.err
    assert "--assume business_value_usd=NUMBER" in done.err
    assert decided(cli, tmp_path / "study")["decision"] == "INCOMPLETE"


def test_a_confirmation_inherits_its_terms(plan, cli, tmp_path):
    terms = ("--max-breakage-rate=0.06", "--min-cost-reduction-rate=0.2", "--subgroup=all,max_net_loss_rate=0.2")
    plan(results(group="all"), *terms, *ASSUMED)
    again = ("--arm", "lean", "--confirms", tmp_path / "study", *ASSUMED)
    assert "already used" in plan(results(group="all"), *again, out="second").err
    assert (
        plan([row | {"task_id": f"new {row['task_id']}"} for row in results(group="all")], *again, out="second").code
        == 0
    )
    report = decided(cli, tmp_path / "second")
    assert (report["confirmed"], report["plan"]["subgroups"]) == (True, {"all": {"max_net_loss_rate": 0.2}})


TERMS = ("--max-breakage-rate=0.06", "--min-cost-reduction-rate=0.2")


@pytest.fixture
def freeze(cli, tmp_path):
    def run(*words, name="t", arm="lean", out="study"):
        rows = [{"task_id": f"{name}{n}", "rubric_version": "unversioned", "input": f"ask {n}"} for n in range(100)]
        tasks = write_csv(tmp_path / "tasks.csv", rows)
        return cli("plan", "--tasks", tasks, "--reference=now", "--arm", arm, "--out", tmp_path / out, *words)

    return run


def renamed(rows):
    return [row | {"task_id": f"new{row['task_id'][1:]}"} for row in rows]


def test_results_become_the_arms_of_a_predeclared_study(freeze, plan, cli, tmp_path):
    freeze(*TERMS)
    before = (tmp_path / "study/manifest.json").read_bytes()
    assert plan(results(), *ASSUMED).code == 0
    report = decided(cli, tmp_path / "study")
    assert (report["selected_arm"], report["predeclared"]) == ("lean", True)
    assert "matched by ID only" in " ".join(report["warnings"])
    assert (tmp_path / "study/manifest.json").read_bytes() == before
    assert "not overwritten" in plan(results(), *ASSUMED).err


@pytest.mark.parametrize(
    ("rows", "words", "cause"),
    [
        (results(), [*ASSUMED, "--max-breakage-rate=0.5"], "max_breakage_rate cannot change"),
        (results(), [*ASSUMED, "--subgroup=all"], "subgroups cannot change"),
        (results(), [*ASSUMED, "--arm=tiny"], "without the arm 'tiny'"),
        (results(99), ASSUMED, "lacks 1 task"),
        (results(input_digest="a" * 64), ASSUMED, "input_digest differs"),
        (results(), [*ASSUMED, "--threshold=0.5"], "rubric_version differs"),
        (results(), [], "--assume business_value_usd"),
    ],
)
def test_results_that_depart_from_a_predeclared_study_write_nothing(freeze, plan, tmp_path, rows, words, cause):
    freeze(*TERMS)
    before = {path: path.read_bytes() for path in (tmp_path / "study").iterdir()}
    done = plan(rows, *words)
    assert (done.code, cause in done.err) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "study").iterdir()} == before


def test_tasks_that_were_known_by_id_are_not_new_once_their_inputs_are_given(freeze, plan, cli, tmp_path):
    plan(results(), *TERMS, *ASSUMED)
    assert "already used 100 tasks" in freeze("--confirms", tmp_path / "study", out="second").err
    assert freeze("--confirms", tmp_path / "study", name="new", out="second").code == 0
    plan(renamed(results()), *ASSUMED, out="second")
    report = decided(cli, tmp_path / "second")
    assert (report["confirmed"], report["predeclared"]) == (True, True)
    assert "only their IDs show that these are new" in " ".join(report["warnings"])


def test_tasks_are_not_new_once_their_inputs_are_dropped(freeze, plan, tmp_path):
    freeze(*TERMS)
    plan(results(), *ASSUMED)
    done = plan(results(), "--arm=lean", "--confirms", tmp_path / "study", *ASSUMED, out="second")
    assert "already used 100 tasks" in done.err


def test_a_lower_threshold_confirms_nothing(plan, tmp_path):
    plan(results(acceptable=0.9), "--arm=lean", "--threshold=0.8", *TERMS, *ASSUMED)
    again = (renamed(results(acceptable=0.9)), "--arm=lean", "--confirms", tmp_path / "study", *ASSUMED)
    assert "the rubric is 'unversioned>=0.1'" in plan(*again, "--threshold=0.1", out="second").err
    assert plan(*again, "--threshold=0.8", out="second").code == 0


def test_confirming_the_wrong_arm_is_told_before_any_run(freeze, plan, tmp_path):
    plan(results(), *TERMS, *ASSUMED)
    assert "selected 'lean'" in freeze("--confirms", tmp_path / "study", name="new", arm="near", out="second").err


def test_unequal_trials_are_named_as_the_cause(compare):
    rows = results(trial=1) + [row for row in results(trial=2) if row["arm"] == "lean"]
    assert "arm 'lean': has 2 trials (1 to 2), and the reference has 1 trial (1)" in compare(rows).err


def test_a_missing_cost_is_told_once(compare):
    assert "unknown" not in " ".join(compare(results(cost_usd=None), "--format=json").json["warnings"])


def test_an_undecided_candidate_that_surely_loses_is_said_to(compare):
    rows = [row | {"acceptable": row["arm"] == "now" or int(row["task_id"][1:]) >= 7} for row in results()[:200]]
    assert (
        "and loses at least 3.0 points. Whether it stays within 5 points is undecided"
        in compare(rows, "--format=html").out
    )


def test_a_hold_leads_with_a_candidate_that_saves(plan, cli, tmp_path):
    rows = [row | {"cost_usd": 1.5} if row["arm"] == "lean" else row for row in results()]
    plan(rows, "--arm", "lean", "near", "--max-net-loss-rate=0.06", "--min-cost-reduction-rate=0.2", *ASSUMED)
    report = decided(cli, tmp_path / "study")
    assert report["reasons"][0].startswith("'near'")
    assert "costs 50.0% more, at $1.50 a task against $1.00" in report["reasons"][1]
    assert "Run a new study of about" in " ".join(report["next_steps"])
