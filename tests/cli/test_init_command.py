import csv
import json

import pytest

from ae_adapters import ReadOptions
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from agent_economics import EvidenceError
from builders import BASELINE, POLICY, RATES, ROOT, evidence, model_call, tool_call, write_csv, write_folder, write_json

NUMBERS = {"business_value_usd": 10, "human_minutes": 0, "remediation_cost_usd": 0, "incident_loss_usd": 0}
PROVENANCE = {"source_id": "source.otel", "source_version": "1"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "evidence"


@pytest.fixture
def init(cli, tmp_path, out):
    def run(*tasks, extra=()):
        events = [event for task in tasks for event in (model_call(task), tool_call(task))]
        return cli("init", write_csv(tmp_path / "export.csv", [*events, *extra]), "--out", out)

    return run


def rows(out, delimiter=","):
    with (out / "outcomes.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter=delimiter))


def fill_in(out):
    write_csv(out / "outcomes.csv", [row | NUMBERS | {"acceptable": "yes", "note": "seen"} for row in rows(out)])
    for name, content in (("rates", RATES), ("baseline", BASELINE), ("policy", POLICY)):
        write_json(out / f"{name}.json", content)


def files(out):
    return {path.name: path.read_bytes() for path in out.iterdir()}


def test_a_new_folder_is_incomplete_until_what_init_lists_is_filled(init, cli, out):
    listing = init("a", "b").out
    assert all(
        word in listing for word in ("acceptable", "'large'", "tool:*", "cost_per_attempt_usd", "max_calls_per_task")
    )
    assert cli("evaluate", out, "--ci").code == 2
    fill_in(out)
    assert "Left to fill" not in init("a", "b").out
    report = cli("evaluate", out, "--format", "json").json
    assert (report["decision"], report["warnings"]) == ("SCALE", ["outcomes.csv: ignored 1 column: 'note'."])


def test_a_rerun_adds_tasks_and_keeps_all_that_was_typed(init, out):
    init("a")
    fill_in(out)
    before = files(out)
    assert "(1 new)" in init("a", "b").out
    assert [(row["task_id"], row["acceptable"], row["note"]) for row in rows(out)] == [
        ("a", "yes", "seen"),
        ("b", "", ""),
    ]
    assert all(files(out)[name] == before[name] for name in ("rates.json", "baseline.json", "policy.json"))


def test_a_rerun_keeps_a_semicolon_file_with_a_title_and_decimal_commas(init, out):
    init("a")
    (out / "outcomes.csv").write_text("March\nTask ID;Acceptable;human_minutes;known_cost_usd\na;Y;2,5;\n")
    write_json(out / "rates.json", RATES)
    init("a", "b")
    assert (
        out / "outcomes.csv"
    ).read_text() == "March\nTask ID;Acceptable;human_minutes;known_cost_usd\na;Y;2,5;0,05\nb;;;0,05\n"


def test_a_task_that_left_the_source_stays_until_its_row_is_deleted(init, cli, out):
    init("a", "b")
    fill_in(out)
    assert "no longer holds ('a')" in init("b").err
    assert cli("evaluate", out, "--format", "json").json["metrics"]["attempts"] == 2
    write_csv(out / "outcomes.csv", rows(out)[1:])
    init("b")
    assert cli("evaluate", out, "--format", "json").json["metrics"]["attempts"] == 1


def test_regrouped_events_never_orphan_a_label_or_count_twice(init, out):
    regrouped = [event | {"task_id": "all"} for event in (model_call("a"), tool_call("a"))]
    init("a")
    init(extra=regrouped)
    assert [row["task_id"] for row in rows(out)] == ["all"]
    fill_in(out)
    before, done = files(out), init("a")
    assert (done.code, files(out)) == (2, before)
    assert "--task-unit" in done.err


def relabel_in_the_app(out):
    sheet = OutcomeSheet(out / "outcomes.csv", ReadOptions())
    sheet.set("a", {"acceptable": True})
    sheet.save()


def edit_row_a(**cells):
    return lambda out: write_csv(
        out / "outcomes.csv", [row | cells if row["task_id"] == "a" else row for row in rows(out)]
    )


@pytest.mark.parametrize("label_again", [relabel_in_the_app, edit_row_a(stale_label=""), edit_row_a(acceptable="no")])
def test_a_label_is_doubted_from_when_its_task_grows_until_it_is_given_again(init, cli, out, label_again):
    init(*"abcdefgh")
    fill_in(out)
    assert "1 labelled task have changed ('a')" in init(*"abcdefgh", extra=[model_call("a", 3)]).err
    init(*"abcdefgh", extra=[model_call("a", 3)])
    (doubt,) = cli("evaluate", out, "--format", "json").json["problems"]
    assert (doubt["code"], doubt["task_ids"]) == ("stale-label", ["a"])
    label_again(out)
    init(*"abcdefgh", extra=[model_call("a", 3)])
    assert cli("evaluate", out, "--format", "json").json["decision"] == "SCALE"


@pytest.mark.parametrize(
    ("name", "text"),
    [("outcomes.csv", "task_id,acceptable\n,yes\n,no\n"), ("policy.json", '{"half typed'), ("traces.json", "[]")],
)
def test_a_file_that_cannot_be_read_stops_every_write(init, out, name, text):
    init("a")
    (out / name).write_text(text)
    before, done = files(out), init("a", "b")
    assert (done.code, files(out)) == (2, before)
    assert name in done.err


def test_needed_assumptions_join_a_typed_policy_as_null(init, out):
    init("a")
    fill_in(out)
    done = init(
        "a", extra=[model_call("a", 3, partial_usage=True, unknown_calls=True), model_call("a", 4, event_type="gap")]
    )
    assume = {"unknown_event_cost_usd": None, "missing_output_tokens": None, "calls": None}
    assert json.loads((out / "policy.json").read_text()) == POLICY | {"assume": assume}
    assert all(f"assume.{field}" in done.out for field in assume)


def test_list_prices_prefill_the_card_and_name_their_match(init, out):
    done = init(extra=[model_call("a", model="gpt-4o-2024-08-06")])
    assert json.loads((out / "rates.json").read_text())["gpt-4o-2024-08-06"]["input_per_million_usd"] == 2.5
    assert "gpt-4o-2024-08-06 as openai/gpt-4o" in done.out


def test_a_task_id_is_no_formula_and_still_joins(init, cli, out):
    init("=1+1")
    assert rows(out)[0]["task_id"] == "'=1+1"
    fill_in(out)
    assert cli("evaluate", out, "--ci").code == 0


def test_a_sheet_changed_by_someone_else_is_not_overwritten(init, out):
    init("a")
    sheet = OutcomeSheet(out / "outcomes.csv", ReadOptions())
    fill_in(out)
    before = files(out)
    sheet.set("a", {"acceptable": False})
    with pytest.raises(EvidenceError, match="someone else"):
        sheet.save()
    assert files(out) == before


def test_a_transcript_decides_alike_through_init_and_directly(cli, out):
    source = ROOT / "examples/claude-code"
    cli("init", source, "--out", out)
    write_csv(out / "outcomes.csv", [row | NUMBERS | {"acceptable": "yes"} for row in rows(out)])
    write_json(out / "rates.json", json.loads((out / "rates.json").read_text()) | {"tool:*": {"per_call_usd": 0}})
    write_json(out / "baseline.json", BASELINE)
    write_json(out / "policy.json", POLICY)
    stored, direct = (cli("evaluate", out, *more, "--format", "json").json for more in ((), ("--traces", source)))
    assert (stored["manifest"], stored["warnings"]) == (direct["manifest"], [])
    listed = cli("usage", source, "--format", "json").json["totals"]["known_cost_usd"]
    assert stored["metrics"]["total_effective_cost_usd"] == listed
    assert not any(b"nightly" in content for content in files(out).values())


def test_task_ids_that_a_spreadsheet_would_rewrite_are_named(init):
    assert "spreadsheet" not in init("4711", "T-1", "2026-03-02-12345678", "12345678-12e45678").err
    fragile = ["007", "1e5", "1.10", "3-4", "12:30", "MAR-1", "TRUE", "12345678901234567890"]
    assert f"{len(fragile)} task IDs into numbers or dates" in init(*fragile).err


def test_a_task_keeps_the_calls_of_an_earlier_export(init, out):
    init("a", "b", extra=[model_call("a", 7)])
    assert "Kept the calls that an earlier export gave to 1 task ('a')" in init("a", "b").err
    assert {row["task_id"]: row["calls"] for row in rows(out)} == {"a": "3", "b": "2"}


def test_a_label_that_the_evaluation_contradicts_stays_and_is_named(cli, tmp_path, out):
    result = {"gen_ai.evaluation.name": "score", "gen_ai.evaluation.score.value": 0.6, "gen_ai.operation.name": "chat"}
    attributes = [{"key": key, "value": {"stringValue": str(value)}} for key, value in result.items()]
    spans = [{"traceId": "ab" * 16, "spanId": "cd" * 8, "attributes": attributes}]
    export = write_json(tmp_path / "spans.json", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    command = ("init", export, "--out", out, "--evaluation", "score", "--threshold")
    assert "disagrees" not in cli(*command, "0.5").err
    assert "disagrees with the label that the folder keeps" in cli(*command, "0.8").err
    assert rows(out)[0]["acceptable"] == "yes"


def test_an_evaluation_is_refused_where_the_source_has_none(cli, out):
    done = cli("init", ROOT / "examples/claude-code", "--out", out, "--evaluation", "score")
    assert (done.code, "holds no evaluations" in done.err, out.exists()) == (2, True, False)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_new_sheet_is_in_the_encoding_that_was_named(cli, tmp_path, out, encoding):
    export = write_csv(tmp_path / "export.csv", [model_call("caf\u00e9")])
    export.write_bytes(export.read_text(encoding="utf-8").encode(encoding))
    first, again = (cli("init", export, "--out", out, "--encoding", encoding) for _ in range(2))
    assert (first.code, again.code) == (0, 0)
    assert first.out.endswith(f"--encoding outcomes.csv={encoding}\n")
    assert "acceptable is blank for 1 task ('caf\u00e9')" in cli("evaluate", out, *first.out.split()[-2:]).err


def test_trials_of_one_input_stay_one_task(cli, tmp_path, out):
    document = evidence(8, policy=POLICY | {"min_tasks": 3})
    trials = [
        {"task_id": f"t{n:02}", "input_digest": f"{n % 2}" * 64, "rubric_version": "1", "trial": n // 2}
        for n in range(8)
    ]
    (write_folder(out, document) / "traces.csv").unlink()
    for part in (slice(0, 4), slice(4, 8)):  # the second export no longer holds the tasks of the first
        events = document["events"][2 * part.start : 2 * part.stop]
        export = write_json(tmp_path / "export.json", {"events": events, "task_manifest": trials[part]})
        assert cli("init", export, "--out", out).code == 0
    done = cli("evaluate", out)
    assert (done.code, "has 2 distinct tasks" in done.err) == (2, True)


def test_a_warning_of_several_exports_is_given_once(cli, tmp_path, out):
    for day, calls in enumerate([1, 2, 3]):
        events = [model_call(f"day{day}", step) for step in range(calls)]
        warnings = [f"No cache count is reported for {calls} call{'s' * (calls > 1)} (day{day}).", f"Of 'gpt-{day} b'."]
        warnings.append(f"day{day}.jsonl, line 4: {calls} title{'s' * (calls > 1)}: no usage is recorded.")
        export = write_json(
            tmp_path / "export.json", {"provenance": PROVENANCE | {"warnings": warnings}, "events": events}
        )
        told = cli("init", export, "--out", out).err
    assert (told.count("No cache count"), told.count("no usage"), told.count("Of 'gpt-")) == (1, 1, 3)
    assert "for 3 calls (day2). An earlier export had this too.\n" in told
