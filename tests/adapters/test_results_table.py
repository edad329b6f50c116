import gzip
import json

import pytest

from ae_adapters import ReadOptions
from ae_adapters.reading.task_ids import id_digest
from ae_adapters.store.results import read_results, recognises
from ae_kernel import EvidenceError

HEAD = "arm,task_id,acceptable,cost_usd\n"


@pytest.fixture
def read(tmp_path):
    def read_files(files, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_results([tmp_path / name for name in files], ReadOptions(**options))

    return read_files


def content(arms):
    return {arm: [(a.identity, a.outcome, a.events) for a in found.attempts] for arm, found in arms.items()}


def test_a_row_becomes_an_attempt(read):
    text = "Config,Task ID,trial,reward,cost,calls,group,human_minutes\na, t1 ,0,1,0.5,3,y;x,2\n"
    (attempt,) = read({"r.csv": text})["a"].attempts
    identity, outcome, (event,) = attempt.identity, attempt.outcome, attempt.events
    assert (identity.task_id, identity.trial, identity.groups) == ("t1#0", 0, ("x", "y"))
    assert (identity.input_digest, identity.rubric_version) == (id_digest("t1"), "unversioned")
    assert (outcome.acceptable, outcome.human_minutes, outcome.business_value_usd) == (True, 2, None)
    assert (event.direct_cost_usd, event.calls, event.unknown_calls, attempt.where) == (0.5, 3, False, "r.csv, row 2")


def test_every_form_of_a_table_reads_alike(read):
    rows = [{"arm": "a", "task_id": 1, "resolved": True, "cost": 0.25}, {"arm": "a", "task_id": 2, "resolved": 0}]
    lines = "\r\n\r\n".join(map(json.dumps, rows))
    clean = content(read({"r.csv": HEAD + "a,1,true,0.25\na,2,false,\n"}))
    semicolons = "Results\narm;task_id;acceptable;cost_usd\na;1;Yes;0,25\na;2;0,0;\n"
    for form in (lines, "\ufeff" + json.dumps(rows, indent=2), gzip.compress(lines.encode()), semicolons):
        assert content(read({"r.data": form})) == clean


def test_a_blank_cost_is_a_gap_and_zero_is_free(read):
    arm = read({"r.csv": HEAD + "a,t1,1,\na,t2,1,0\n", "s.csv": HEAD + "a,t3,1,\n"})["a"]
    events = [attempt.events[0] for attempt in arm.attempts]
    assert [(e.event_type, e.direct_cost_usd) for e in events] == [("gap", None), ("model", 0), ("gap", None)]
    assert all(event.unknown_calls for event in events)
    assert [gap.task_ids for gap in arm.gaps] == [("t1", "t3")]


def test_partial_rewards_need_a_threshold(read):
    files = {"r.csv": HEAD + "a,t1,0.5,1\na,t2,-1,1\na,t3,1,1\n"}
    with pytest.raises(EvidenceError, match="--threshold"):
        read(files)
    assert [a.outcome.acceptable for a in read(files, threshold=0.5)["a"].attempts] == [True, False, True]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"r.csv": HEAD + "a,t,1,1\na,t,0,1\n"}, "row 3.*first at r.csv, row 2.*trial column"),
        ({"r.csv": HEAD + "a,t,1,1\n", "s.csv": HEAD + "a,t,1,1\n"}, "s.csv.*first at r.csv"),
        ({f"{d}/r.csv": f"task_id,reward,cost\n{d},1,1\n" for d in "xy"}, "2 files hold an arm named 'r'"),
        ({"r.csv": HEAD + "a,t,,1\n,u,1,-1\n"}, "(?s)is blank.*is no outcome.*is negative"),
        ({"r.jsonl": '// runs\n{"task_id":"t","reward":1,"cost":1}'}, "line 1.*no comments"),
        ({"r.csv": HEAD + "a,t,1,0.5\na,u,1,1;2\n"}, "row 3, column cost_usd"),
        ({"r.csv": HEAD}, "has no rows"),
        ({"r.csv": "task_id,reward\nt,1\n"}, "no cost_usd column"),
        ({"r.jsonl": '{"task_id":"t","reward":1,"cost":1}\n{"task_id":'}, "line 2: the JSON is cut off"),
        ({"r.jsonl": '{"task_id":"t","reward":1,"cost":1,"reward":0}'}, "more than once"),
        ({"r.jsonl": '{"task_id":"t","reward"  :0,"cost":1,"reward":1}'}, "more than once"),
        ({"r.jsonl": '{"task_id":"t","reward":1,"cost":true}'}, "line 1, cost.*not a number"),
        ({"r.json": '{"events": []}', "s.csv": ""}, "(?s)not a file of results.*s.csv: is empty"),
    ],
)
def test_a_refusal_names_its_cause(read, files, message):
    with pytest.raises(EvidenceError, match=message):
        read(files)


def test_a_folder_names_what_it_passes_over(tmp_path):
    (tmp_path / "small.csv").write_text("task_id,reward,cost\nt,1,1\n")
    (tmp_path / "large.csv").write_text("case,reward,cost\nt,1,1\n")
    arms = read_results([tmp_path], ReadOptions())
    assert list(arms) == ["small"]
    assert "skipped ('large.csv')" in arms["small"].warnings[0]
    assert arms["small"].doubts == []


@pytest.mark.parametrize(("text", "codes"), [(HEAD + "a,t2,0,9\n", ["unread-file"]), ("name,size\nx,1\n", [])])
def test_results_in_a_subfolder_are_a_doubt(tmp_path, text, codes):
    (tmp_path / "first.csv").write_text(HEAD + "a,t1,1,1\n")
    (tmp_path / "later/day-2").mkdir(parents=True)
    (tmp_path / "later/day-2/rest.csv").write_text(text)
    assert [doubt.code for doubt in read_results([tmp_path], ReadOptions())["a"].doubts] == codes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (HEAD, True),
        ('[{"task_id": 1, "resolved": true, "cost": 1}]', True),
        ('{"version": 2, "status": "success", "eval": {}}', True),
        ('{"evalId": "e", "results": {}}', True),
        ("task_id,acceptable,calls,known_cost_usd\n", False),
        ("task_id,event_id,event_type,direct_cost_usd\n", False),
        ('{"arm": "a", "outcomes": [{"task_id": "t", "acceptable": true}]}', False),
        ('{"promptId": "p", "message": {"eval": {}, "status": 1}}', False),
    ],
)
def test_only_results_are_recognised(tmp_path, text, expected):
    (tmp_path / "file").write_text(text)
    assert recognises(tmp_path / "file") is expected


@pytest.mark.parametrize(
    ("costs", "amounts"),
    [
        (["0.25", "1.250", "2e-05"], [0.25, 1.25, 0.00002]),
        (["7", "1.250", "8"], None),
        (["0.25", "1.250", "3,5"], None),
    ],
)
def test_plain_costs_read_as_any_others(read, costs, amounts):
    files = {"r.csv": HEAD.replace(",", ";") + "".join(f"a;t{n};1;{cost}\n" for n, cost in enumerate(costs))}
    if amounts is None:
        with pytest.raises(EvidenceError, match="ambiguous"):
            read(files)
    else:
        assert [attempt.events[0].direct_cost_usd for attempt in read(files)["a"].attempts] == amounts


ROWS = "a,t1,1,0.5\na,t2,0,1.5\nb,t1,1,0.25\nb,t2,1,0.5\n"


@pytest.mark.parametrize(
    "closing",
    [
        "Total,,,2.75",
        "Grand Total,,3,$2.75",
        ",Sum:,3,2.75",
        "Average,,75%,0.69",
        "b Total,,2,0.75\nGrand total,,3,2.75",
        "Total,4,3,2.75",
        "a,Total,1,2\nb,Mean,1,0.38",
        "Total",
    ],
)
def test_rows_of_sums_and_averages_are_no_attempts(read, closing):
    assert content(read({"r.csv": f"{HEAD}{ROWS}{closing}\n"})) == content(read({"r.csv": HEAD + ROWS}))


def test_a_total_in_the_task_column_is_known_by_its_sum(read):
    arm = read({"a.csv": "task_id,acceptable,cost_usd\nt1,1,0.5\nt2,0,1.5\nTotal,1,2\nAverage,0.5,1\n"})["a"]
    assert [attempt.outcome.task_id for attempt in arm.attempts] == ["t1", "t2"]
    assert arm.warnings[0] == "a.csv, row 4: skipped, since it sums up the rows above it."


@pytest.mark.parametrize("row", ["b,sum,1,0.3", "b,Total,true,0.75", "mean,t1,1,0.69\nmean,t2,1,0.69"])
def test_a_task_or_an_arm_may_be_named_like_a_total(read, row):
    arms = read({"r.csv": f"{HEAD}{ROWS}{row}\n"})
    assert sum(len(arm.attempts) for arm in arms.values()) == 4 + len(row.splitlines())


def test_an_attempt_without_a_task_is_not_taken_for_a_total(read):
    with pytest.raises(EvidenceError, match="row 6, column task_id"):
        read({"r.csv": HEAD + ROWS + "b,,0,9\n"})


@pytest.mark.parametrize("column", ["model", "Model Name"])
def test_a_model_column_names_the_arms(read, column):
    by_model = read({"r.csv": HEAD.replace("arm", column) + ROWS + "Total,,,2.75\n"})
    assert content(by_model) == content(read({"r.csv": HEAD + ROWS}))


def test_a_model_column_that_tells_no_rows_apart_leaves_the_arm_its_name(read):
    routed = "model,task_id,acceptable,cost_usd\nlarge,t1,1,2\nsmall,t2,1,1\n,t3,0,0\n"
    named = "model,config,task_id,acceptable,cost_usd\nlarge,x,t1,1,2\nsmall,y,t1,1,1\n"
    assert list(read({"router.csv": routed, "r.csv": named})) == ["router", "x", "y"]


def table_of(ids):
    return {"r.csv": HEAD + "".join(f"a,{task},1,1\n" for task in ids)}


@pytest.mark.parametrize("form", ["t{}#{}", "t{}_run{}", "t{}-trial-{}"])
def test_trials_that_are_numbered_in_the_ids_are_trials(read, form):
    pairs = [(task, trial) for task in range(3) for trial in range(2)]
    with_column = "arm,task_id,trial,acceptable,cost_usd\n"
    clean = content(read({"r.csv": with_column + "".join(f"a,t{task},{n},1,1\n" for task, n in pairs)}))
    both = with_column + "".join(f"a,{form.format(task, n)},{n},1,1\n" for task, n in pairs)
    assert content(read(table_of(form.format(*pair) for pair in pairs))) == clean
    assert content(read({"r.csv": both})) == clean


def test_ids_that_may_be_trials_or_tasks_are_refused_until_a_trial_column_says(read):
    ids = [f"{kind}#{number}" for kind in ("bug", "feature") for number in range(1, 6)]
    with pytest.raises(EvidenceError, match="look like trials of 2 tasks"):
        read(table_of(ids))
    stated = "arm,task_id,trial,acceptable,cost_usd\n" + "".join(f"a,{task},0,1,1\n" for task in ids)
    assert len({attempt.identity.input_digest for attempt in read({"r.csv": stated})["a"].attempts}) == 10


@pytest.mark.parametrize(
    "ids",
    [
        ["acme/web#1", "acme/web#2", "acme/api#1", "acme/api#2"],
        ["web#123", "web#124", "api#7", "api#90"],
        ["ticket#1", "ticket#2", "ticket#3"],
    ],
)
def test_numbered_issues_stay_tasks(read, ids):
    attempts = read(table_of(ids))["a"].attempts
    assert [(attempt.identity.task_id, attempt.identity.trial) for attempt in attempts] == [(i, None) for i in ids]


@pytest.mark.parametrize(("low", "high", "threshold"), [(20, 95, 0.8), (1, 5, 0.5), (0.2, 0.9, 80)])
def test_a_threshold_on_another_scale_is_refused_with_the_range(read, low, high, threshold):
    with pytest.raises(EvidenceError, match=f"the scores run from {low} to {high}"):
        read({"r.csv": HEAD + f"a,t1,{high},1\nb,t1,{low},1\n"}, threshold=threshold)


def test_a_score_that_rounding_put_above_one_is_on_the_scale(read):
    (attempt,) = read({"r.csv": HEAD + "a,t1,1.0000001,1\n"}, threshold=0.8)["a"].attempts
    assert attempt.outcome.acceptable
