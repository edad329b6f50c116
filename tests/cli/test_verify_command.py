import json
from functools import reduce
from operator import getitem

import pytest
from msgspec.structs import replace

import agent_economics as ae
from agent_economics.trust.report_keys import ADDED
from builders import evidence, outcome, two_arms, write_folder, write_json, write_study


def lenient(view):
    return ae.CheckOutput((ae.CheckResult("gate.tail-cost", ae.CheckStatus.PASS, "Fine."),))


def same_tail(view):
    return ae.default_checks()[2].run(view)


def with_tail(run):
    return tuple(replace(check, run=run) if check.id == "gate.tail-cost" else check for check in ae.default_checks())


def costly():
    document = evidence()
    document["outcomes"][0] = outcome("t00", incident_loss_usd=6)
    return document


@pytest.fixture
def verify(cli, tmp_path):
    """Makes a report, lets the test edit it or the evidence, and verifies it."""

    def run(edit=lambda report: None, *words, before=None, after=None, made=(), checks=None):
        report = cli("evaluate", write_folder(tmp_path, before or costly()), "--format=json", *made, checks=checks).json
        edit(report)
        write_folder(tmp_path, after or before or costly())
        return cli("verify", write_json(tmp_path / "report.json", report), tmp_path, *words)

    return run


@pytest.mark.parametrize("before", [evidence(), costly()])
def test_a_true_report_verifies_with_its_explanation(verify, before):
    done = verify(before=before, made=["--explain"])
    assert (done.code, "Notices" in done.out) == (0, False)


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        (
            lambda r: r.update(decision="SCALE"),
            "Decision, decision: the report has 'SCALE', and the evidence gives 'ASSIST'",
        ),
        (lambda r: r["metrics"].update(p95_task_cost_usd=1), "Figure, metrics.p95_task_cost_usd"),
        (lambda r: r["checks"][2].update(status="PASS"), "gate.tail-cost"),
        (lambda r: r["checks"][2].update(message="Fine."), "gate.tail-cost"),
        (lambda r: r["checks"].pop(2), "gate.tail-cost"),
        (lambda r: r["tasks"].pop(0), "t00"),
        (lambda r: r["tasks"].append(r["tasks"][0]), "a list of 9"),
        (lambda r: r["tasks"][0].update(acceptable=1), "t00"),
        (lambda r: r["policy"].update(min_tasks=500), "policy.min_tasks"),
        (lambda r: r.update(reasons=["The p95 task cost is $4.99."]), "the report says 'The p95 task cost is $4.99.'"),
        (lambda r: r["manifest"].update(decision_contract_digest="0" * 64), "do not agree with each other"),
        (lambda r: r["manifest"]["contract"]["checks"][0].update(version="2"), "Check code"),
        (lambda r: r["manifest"].pop("evidence_digest"), "lacks evidence_digest"),
        (lambda r: r.update(metrics=[], checks=[1], tasks="x", findings=None), "Not verified"),
        (lambda r: r.update(schema_version=2), "Upgrade"),
        (lambda r: r["metrics"].clear(), "metrics.p95_task_cost_usd: the report lacks it"),
        (lambda r: r["checks"][2].pop("status"), ".status: the report lacks it"),
        (lambda r: r.pop("accepted"), "accepted: the report lacks it"),
        (lambda r: r.update(later_field=1), "later_field: the report has it"),
        (lambda r: r.pop("policy"), "policy: the report lacks it"),
        (lambda r: r.pop("findings"), "findings: the report lacks it"),
        (lambda r: r.update(reasons=[]), "the report lacks 'The cost that 19 in 20"),
        (lambda r: r.update(warnings=None), "not what any release writes"),
        (lambda r: r.update(shortfalls=[]), "shortfalls['gate.tail-cost']"),
        (lambda r: r.clear(), "is not a report"),
    ],
)
def test_an_edit_is_named(verify, edit, named):
    done = verify(edit)
    assert done.code == 2
    assert named in done.out.replace("\\", "")


@pytest.mark.parametrize(
    "edit",
    [
        lambda r: r.update(reasons=[reason.replace("above", "below") for reason in r["reasons"]]),
        lambda r: r.update(reasons=["Every limit is met."]),
        lambda r: r["reasons"].append("The agent is ready."),
        lambda r: r.update(next_steps=["Give the agent all the work."]),
        lambda r: r.update(limits=["This holds for any future task."] * len(r["limits"])),
        lambda r: r["limits"].pop(),
        lambda r: r["warnings"].append("An audit found no fault."),
    ],
)
def test_a_sentence_that_the_evidence_does_not_give_fails(verify, edit):
    done = verify(edit, "--format=json")
    assert (done.code, [row["kind"] for row in done.json["differences"]]) == (2, ["sentence"])


def test_a_renamed_file_changes_a_warning_and_is_only_a_notice(cli, tmp_path):
    bundle = write_json(tmp_path / "bundle.json", evidence())
    first, second = (write_json(tmp_path / name, evidence()["policy"]) for name in ("first.json", "second.json"))
    cli("evaluate", bundle, "--policy", first, "--format=json", "--output", tmp_path / "report.json")
    done = cli("verify", tmp_path / "report.json", bundle, "--policy", second)
    assert (done.code, "name other files" in done.out) == (0, True)


def blank_minutes():
    document = evidence()
    document["outcomes"][0]["human_minutes"] = None
    return document


def worded_otherwise(edit, revision=None):
    """The edit, in a report that has another revision of wording or none."""

    def both(report):
        edit(report)
        del report["wording_revision"]
        report.update({"wording_revision": revision} if revision else {})

    return both


def leaves(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path


@pytest.mark.parametrize("revision", [None, 99])
def test_other_wording_is_not_checked_and_todays_is_printed(verify, revision):
    def reword(report):
        report.update(reasons=["All is well."], next_steps=[], limits=[])
        report["checks"][2]["message"] = "Fine."

    done = verify(worded_otherwise(reword, revision))
    assert (done.code, done.out.splitlines()[0]) == (0, "# Verified: ASSIST (the sentences were not checked)")
    assert ("19 in 20" in done.out, "All is well" in done.out) == (True, False)
    result = verify(worded_otherwise(reword, revision), "--format=json").json
    assert (result["sentences_checked"], "19 in 20" in " ".join(result["sentences"])) == (False, True)


@pytest.mark.parametrize("document", [costly(), blank_minutes()])
@pytest.mark.parametrize("stripped", [["wording_revision"], ["wording_revision", "accepted"]])
def test_without_a_revision_only_sentences_can_be_changed_or_removed(tmp_path, document, stripped):
    folder = write_folder(tmp_path, document)
    report = ae.evaluate(folder, explain=True).to_dict()
    text = json.dumps({key: value for key, value in report.items() if key not in stripped})
    sentences = {"reasons", "next_steps", "limits", "warnings", "message", "where", "problem", "fix"}
    excused = {*sentences, "source", "accepted", "label_sources"}
    let_through = []
    for *parents, key in (path for path in leaves(json.loads(text)) if excused.isdisjoint(path)):
        changed, removed = json.loads(text), json.loads(text)
        reduce(getitem, parents, changed)[key] = 12345
        del reduce(getitem, parents, removed)[key]
        may_be_older = key in ADDED or (key == "code" and "accepted" in stripped)
        edits = [changed] if may_be_older else [changed, removed]
        let_through += [(*parents, key) for edited in edits if ae.verify(edited, folder).verified]
    assert let_through == []


@pytest.mark.parametrize(
    "edit",
    [
        lambda r: r.update(problems=[]),
        lambda r: r["problems"].append(r["problems"][0] | {"code": "other"}),
        lambda r: r["problems"][0].update(code="other"),
        lambda r: r.update(saving={"total_usd": 1e6}),
        lambda r: r["metrics"].update(bonus_usd=1),
    ],
)
@pytest.mark.parametrize("revision", [None, 99])
def test_other_wording_excuses_no_other_code_and_no_invented_figure(verify, edit, revision):
    assert verify(worded_otherwise(edit, revision), before=blank_minutes()).code == 2


def test_problems_may_have_other_words_and_in_the_first_release_no_code(verify):
    def as_at_first(report):
        del report["accepted"], report["problems"][0]["code"]

    def reword(report):
        report["problems"][0].update(where="here", problem="it is blank", fix="Fill it.")

    edits = (worded_otherwise(as_at_first), worded_otherwise(reword), as_at_first, reword)
    assert [verify(edit, before=blank_minutes()).code for edit in edits] == [0, 0, 2, 2]


def test_segments_are_matched_by_their_key_whatever_its_names(verify):
    document = costly()
    for number, row in enumerate(document["outcomes"]):
        row["problems"] = "ab"[number % 2]

    def swap_keys(report):
        first, second = report["segments"]
        first["key"], second["key"] = second["key"], first["key"]

    edits = (lambda r: r["segments"].reverse(), swap_keys)
    assert [verify(worded_otherwise(edit), before=document, made=["--by=problems"]).code for edit in edits] == [0, 2]


def test_other_evidence_comes_first_and_names_its_task(verify):
    rows = verify(lambda r: None, "--format=json", after=evidence()).json["differences"]
    assert rows[0]["kind"] == "evidence"
    assert "tasks['t00'].effective_cost_usd" in [row["where"] for row in rows]


def test_a_dropped_warning_or_assumption_fails(verify):
    document = evidence()
    document["events"][0]["direct_cost_usd"] = 0
    document["policy"]["assume"] = {"human_minutes": 0}
    edits = (lambda r: r.pop("warnings"), lambda r: r["warnings"].clear(), lambda r: r.pop("assumptions"))
    assert [verify(edit, before=document).code for edit in edits] == [2, 2, 2]


def test_a_reports_assumptions_are_offered_and_never_taken_on_trust(verify):
    made = ["--assume", "human_minutes=3"]
    done = verify(made=made)
    assert (done.code, "--assume human_minutes=3" in done.out) == (2, True)
    assert verify(lambda r: None, *made, made=made).code == 0


def test_another_source_of_the_same_evidence_is_a_notice(verify):
    done = verify(lambda r: r["manifest"].update(source="source.other@1"))
    assert (done.code, done.out.count("\n- ")) == (0, 1)


def test_the_same_result_from_other_code_is_a_notice_unless_the_contract_is_pinned(verify):
    done = verify(checks=with_tail(same_tail))
    assert (done.code, "Check gate.tail-cost differs in its own code" in done.out) == (0, True)
    pin = ae.evaluate_bundle(ae.make_evidence_bundle(**evidence())).decision_contract_digest
    assert [verify(lambda r: None, "--expect-contract", pin, checks=c).code for c in (None, with_tail(same_tail))] == [
        0,
        2,
    ]


def test_a_green_from_a_swapped_gate_fails_and_names_it(verify):
    done = verify(checks=with_tail(lenient))
    assert (done.code, "Check gate.tail-cost differs" in done.out, "the report has 'SCALE'" in done.out) == (
        2,
        True,
        True,
    )


def audited(view):
    return ae.CheckOutput((ae.CheckResult("gate.audit", ae.CheckStatus.PASS, "Audited."),))


def test_a_teams_gate_verifies_only_where_it_can_run(cli, verify, tmp_path):
    checks = (*ae.default_checks(), ae.CheckSpec("gate.audit", "1", ae.CheckMode.GATE, (), audited, ae.Decision.STOP))
    done = verify(before=evidence(), checks=checks)
    assert (done.code, "gate.audit: the report has this gate" in done.out) == (2, True)
    assert cli("verify", tmp_path / "report.json", tmp_path, checks=checks).code == 0


def test_a_diagnostic_that_only_one_side_has_is_a_notice_and_excuses_no_figure(verify):
    fewer = ae.default_checks()[:-1]
    assert verify(checks=fewer).code == 0
    assert verify(lambda r: r.update(reasons=["The p95 task cost is $4.99."]), checks=fewer).code == 2


def test_a_failure_is_not_hidden_by_leaving_out_its_gate(cli, tmp_path):
    def veto(view):
        return ae.CheckOutput((ae.CheckResult("gate.veto", ae.CheckStatus.FAIL, "No.", ae.Decision.ASSIST),))

    checks = (*ae.default_checks(), ae.CheckSpec("gate.veto", "1", ae.CheckMode.GATE, (), veto, ae.Decision.ASSIST))
    saved = tmp_path / "report.json"
    cli("evaluate", write_folder(tmp_path, costly()), "--format=json", "--output", saved)
    rows = cli("verify", saved, tmp_path, "--format=json", checks=checks).json["differences"]
    assert [row["where"] for row in rows] == ["checks['gate.veto']", "reasons", "next_steps"]


def test_a_warning_dropped_under_another_sources_name_is_shown(verify):
    def edit(report):
        report["manifest"]["source"], report["warnings"] = "source.other@1", []

    assert "Argument values were retained" in verify(edit, "--retain-arguments", made=["--retain-arguments"]).out


def test_a_refusal_verifies_only_against_the_same_unusable_evidence(cli, tmp_path):
    (write_folder(tmp_path) / "policy.json").write_text("{")
    saved = tmp_path / "report.json"
    cli("evaluate", tmp_path, "--format=json", "--output", saved)
    assert [cli("verify", saved, path).code for path in (tmp_path, tmp_path / "elsewhere")] == [0, 2]


def test_a_report_that_missed_a_pin_is_not_called_forged(verify):
    assert "because a pin was not met" in verify(made=["--expect-contract", "0" * 64]).out


def test_swapped_arguments_are_named(cli, tmp_path):
    assert "Name the JSON report first" in cli("verify", tmp_path, tmp_path / "report.json").err


def test_deep_nesting_is_refused(verify):
    nested = json.loads("[" * 700 + "]" * 700)
    assert verify(lambda r: r.update(limits=[nested], problems=[{"fix": nested}])).code == 2


@pytest.mark.parametrize(
    "edit",
    [
        lambda r: r.pop("predeclared"),
        lambda r: r.update(comparisons=[{}]),
        lambda r: r["comparisons"][0].pop("eligible"),
        lambda r: r["arms"][1].pop("arm_id"),
    ],
)
def test_a_study_without_what_it_rests_on_fails(cli, tmp_path, edit):
    report = json.loads(ae.render_frontier_json(ae.run_frontier(plan := write_study(tmp_path))))
    edit(report)
    assert cli("verify", write_json(tmp_path / "edited.json", report), plan).code == 2


def test_a_policy_beside_a_plan_is_refused_and_not_ignored(cli, tmp_path):
    cli("frontier", plan := write_study(tmp_path), "--output-dir", tmp_path / "out")
    assert cli("verify", tmp_path / "out/frontier.json", plan, "--policy", "strict.json").code == 64


def test_a_study_verifies_until_an_arm_or_its_report_changes(cli, tmp_path):
    plan, saved = write_study(tmp_path), tmp_path / "out/frontier.json"
    cli("frontier", plan, "--output-dir", saved.parent)
    assert cli("verify", saved, plan).out.startswith("# Verified: ADOPT lean\n")
    report = json.loads(saved.read_text())
    report["comparisons"][0]["breakage_rate_upper"] = 0
    assert "breakage_rate_upper" in cli("verify", write_json(tmp_path / "edited.json", report), plan).out
    arms = two_arms()
    arms["lean"]["events"][0]["direct_cost_usd"] = 0.1
    write_study(tmp_path, arms)
    assert cli("verify", saved, plan, "--format=json").json["differences"][0]["where"] == "arms['lean'].evidence_digest"
    (tmp_path / "arm-1.json").unlink()
    assert "no such file" in cli("verify", saved, plan).err


@pytest.mark.parametrize("flag", ["--expect-contract", "--expect-evidence"])
def test_a_pin_that_is_not_met_is_incomplete_and_an_empty_one_too(cli, tmp_path, flag):
    manifest = cli("evaluate", write_folder(tmp_path), "--format=json").json["manifest"]
    digest = manifest["evidence_digest" if "evidence" in flag else "decision_contract_digest"]
    assert [cli("evaluate", tmp_path, flag, pin).code for pin in (digest.upper(), "0" * 64, "")] == [0, 2, 2]


def test_a_swapped_gate_makes_a_pinned_study_incomplete(cli, tmp_path):
    pin = ae.run_frontier(write_study(tmp_path)).arms[0].case.decision_contract_digest
    words = ("frontier", tmp_path, "--output-dir", tmp_path / "out", "--expect-contract", pin)
    assert [cli(*words, checks=checks).code for checks in (None, with_tail(lenient))] == [0, 2]
    assert json.loads((tmp_path / "out/frontier.json").read_text())["selected_arm"] is None


@pytest.mark.parametrize(("form", "name"), [("markdown", "report.markdown"), ("junit", "report"), ("html", "r.json")])
def test_a_report_in_another_format_is_known_by_its_content(cli, tmp_path, form, name):
    folder = write_folder(tmp_path / "evidence")
    (tmp_path / name).write_text(cli("evaluate", folder, "--format", form).out, encoding="utf-8")
    (problem,) = ae.verify(tmp_path / name, folder).problems
    assert (problem.problem, "--format json" in problem.fix) == ("is not a JSON report", True)
