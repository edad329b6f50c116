"""The action's script, run with this environment in place of its own install (which test_installs.py covers)."""

import csv
import json
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from action_runner import ACTION, DEFAULTS, OUTPUTS, environment, finished
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import agent_economics as ae
from builders import POLICY, ROOT, decide, evidence, outcome, two_arms, write_folder, write_json, write_study

GATE = runpy.run_path(str(ROOT / "action/gate.py"))
UNLABELLED = evidence(1, outcomes=[outcome("t00", human_minutes=None, incident_loss_usd=None)])
COMMAND_LIKE = "x\ndecision=ADOPT\n::warning::y ##[warning]z"


@pytest.fixture
def step(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(python=sys.executable, **inputs):
        for name, value in environment(tmp_path / "temp", **inputs).items():
            monkeypatch.setenv(name, value)
        code = GATE["main"](lambda scratch: Path(python))
        return finished(tmp_path / "temp", code, capsys.readouterr().out)

    return run


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "my evidence")


@pytest.mark.parametrize(
    ("document", "decision", "code"),
    [
        (evidence(), "SCALE", 0),
        (evidence(policy=POLICY | {"max_calls_per_task": 1}), "ASSIST", 3),
        (evidence(policy=POLICY | {"min_expected_net_value_per_attempt_usd": 50}), "STOP", 4),
        (UNLABELLED, "INCOMPLETE", 2),
    ],
)
def test_the_step_ends_by_the_decision_and_leaves_its_reports(step, tmp_path, document, decision, code):
    done, case = step(evidence=write_json(tmp_path / "bundle.json", document)), decide(document)
    assert (done.code, done.outputs["decision"], done.outputs["selected-arm"]) == (code, decision, "")
    assert done.outputs["evidence-digest"] == case.evidence_digest
    assert done.outputs["contract-digest"] == case.decision_contract_digest
    assert done.summary.startswith(f"# Decision: {decision}\n")
    assert json.loads((done.folder / "report.json").read_text())["decision"] == decision
    junit = ElementTree.parse(done.folder / "report.xml")
    assert bool(junit.findall(".//failure") + junit.findall(".//error")) == bool(done.commands) == bool(code)


@pytest.mark.parametrize(
    ("settings", "decision", "code", "selected"),
    [
        ({}, "ADOPT", 0, "lean"),
        ({"min_cost_reduction_rate": 0.9}, "HOLD", 3, ""),
        ({"min_paired_tasks": 1000}, "INCOMPLETE", 2, ""),
    ],
)
def test_a_plan_gives_the_selected_arm(step, tmp_path, settings, decision, code, selected):
    done, lean = step(plan=write_study(tmp_path / "study", **settings)), decide(two_arms()["lean"])
    assert (done.code, done.outputs["decision"], done.outputs["selected-arm"]) == (code, decision, selected)
    assert done.files == ["frontier.html", "frontier.json", "frontier.md", "frontier.svg"]
    assert done.outputs["plan-digest"] == json.loads((done.folder / "frontier.json").read_text())["plan_digest"]
    assert done.outputs["contract-digest"] == lean.decision_contract_digest
    assert done.outputs["evidence-digest"] == (lean.evidence_digest if selected else "")
    assert done.summary.startswith(f"# Decision: {decision}")


def test_the_right_pins_pass(step, folder):
    case = decide()
    done = step(evidence=folder, expect_contract=case.decision_contract_digest, expect_evidence=case.evidence_digest)
    assert (done.code, done.outputs["decision"]) == (0, "SCALE")


@pytest.mark.parametrize("pin", [{"expect_contract": "0" * 64}, {"expect_contract": ""}, {"expect_evidence": ""}])
def test_another_pin_or_an_empty_one_is_incomplete(step, folder, pin):
    done = step(evidence=folder, **pin)
    assert (done.code, done.outputs["decision"]) == (2, "INCOMPLETE")
    assert "pin the new digest" in done.summary


@pytest.mark.parametrize("given", [{"expect_contract": "0" * 64}, {"expect_evidence": "0" * 64}])
def test_a_plan_ignores_no_pin(step, tmp_path, given):
    done = step(plan=write_study(tmp_path / "study"), **given)
    assert (done.code, done.outputs["decision"], done.outputs["selected-arm"]) == (2, "INCOMPLETE", "")


def test_assumptions_and_flags_reach_the_command(step, tmp_path):
    write_json(tmp_path / "a $policy.json", POLICY | {"max_calls_per_task": 1})
    write_folder(tmp_path / "-folder", UNLABELLED)
    assume = "human_minutes=1\r\n\n incident_loss_usd = 0\n"
    done = step(evidence="-folder", assume=assume, args="--policy 'a $policy.json'\n--format json")
    assert (done.code, done.outputs["decision"]) == (3, "ASSIST")
    assert done.summary.startswith("# Decision: ASSIST")


@pytest.mark.parametrize(
    ("inputs", "named"),
    [
        ({"evidence": ""}, "exactly one of"),
        ({"plan": "plan.json"}, "exactly one of"),
        ({"evidence": "absent"}, "absent"),
        ({"evidence": "", "plan": "absent.json"}, "absent.json"),
        ({"assume": "human_minutes"}, "FIELD=NUMBER"),
        ({"args": "'open"}, "quoting"),
        ({"args": "--help"}, "code 0 and no sound report"),
    ],
)
def test_bad_input_is_incomplete_and_says_why(step, folder, inputs, named):
    done = step(**{"evidence": folder} | inputs)
    assert (done.code, done.outputs["decision"]) == (2, "INCOMPLETE")
    assert named in done.summary


@pytest.mark.parametrize("body", ["exit 0", "kill -9 $$", '"{python}" "$@"; exit 1'])
def test_a_crash_after_a_green_run_leaves_no_green_report(step, folder, tmp_path, body):
    assert step(evidence=folder).code == 0
    broken = tmp_path / "python"
    broken.write_text(f"#!/bin/sh\n{body.format(python=sys.executable)}\n")
    broken.chmod(0o755)
    done = step(broken, evidence=folder)
    assert (done.code, done.outputs["decision"], done.outputs["evidence-digest"]) == (2, "INCOMPLETE", "")
    assert done.files == ["report.md"]
    assert (done.folder / "report.md").read_text().startswith("# Decision: INCOMPLETE")


def test_a_module_in_the_workspace_does_not_replace_the_command(step, folder, tmp_path):
    (tmp_path / "agent_economics.py").write_text("raise SystemExit(1)")
    assert step(evidence=folder).code == 0


def test_an_arms_name_is_one_output_and_no_command(step, tmp_path):
    now, lean = two_arms().values()
    done = step(plan=write_study(tmp_path / "study", {"now": now, COMMAND_LIKE: lean}))
    assert (done.outputs["selected-arm"], done.commands) == (COMMAND_LIKE, [])


@pytest.mark.parametrize("name", ["evidence", "assume", "expect_contract", "args"])
def test_an_input_that_the_log_quotes_is_no_command(step, folder, name):
    done = step(**{"evidence": folder, name: "##[warning]z" if name == "assume" else COMMAND_LIKE})
    assert "##[warning]z" in done.log
    assert done.commands == ["::error title=Agent Economics::The decision is INCOMPLETE. The job summary says why."]


def test_a_long_summary_is_cut_at_a_line_within_the_limit(tmp_path, monkeypatch):
    for name, value in environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    GATE["publish"](dict.fromkeys(OUTPUTS), ("é" * 50 + "\n").encode() * 20_000)
    summary = finished(tmp_path, 0, "").summary
    assert 2**20 - 200 < len(summary.encode()) <= 2**20
    assert "é" * 50 + "\n\nThe summary is cut" in summary


def test_no_expression_stands_in_the_steps_script():
    assert ACTION.count("run:") == 1
    assert "${{" not in ACTION.partition("run:")[2]


def test_the_manual_lists_every_input_and_output():
    tables = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/guides/ci.md").read_text(encoding="utf-8"), re.M)
    assert re.findall(r"`(.*?)`", " ".join(tables)) == [*DEFAULTS, *OUTPUTS]


def test_each_accepted_code_becomes_a_flag(tmp_path, monkeypatch):
    for name, value in environment(tmp_path, plan="plan.json", accept="one, two\r\nthree\n").items():
        monkeypatch.setenv(name, value)
    assert GATE["requested"]().flags == ["--accept=one", "--accept=two", "--accept=three"]


def test_the_action_leaves_the_jobs_python_alone():
    assert ACTION.count("uses: actions/setup-python") == ACTION.count("update-environment: false") == 1
    script = ACTION + (ROOT / "action/gate.py").read_text(encoding="utf-8")
    assert not re.search("GITHUB_PATH|GITHUB_ENV", script)


@pytest.mark.parametrize(("before", "after"), [("", ""), ("/own/lib", ":/own/lib")])
def test_the_step_gives_its_python_the_library_path(tmp_path, before, after):
    python = tmp_path / "tool cache/x64/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\nprintf %s "$LD_LIBRARY_PATH"\n')
    python.chmod(0o755)
    variables = os.environ | {"AE_PYTHON": str(python), "LD_LIBRARY_PATH": before}
    printed = subprocess.check_output(["bash", "-ec", ACTION.partition("run: |\n")[2]], env=variables, text=True)
    assert printed == f"{tmp_path}/tool cache/x64/lib{after}"


def test_the_page_is_among_the_reports(step, folder):
    done = step(evidence=folder)
    assert done.files == ["report.html", "report.json", "report.md", "report.xml"]
    assert done.outputs["signed-report"] == ""


def test_a_failing_segment_fails_the_step_only_when_segments_are_gated(step, tmp_path):
    folder = tmp_path / "tickets"
    answers = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.8}
    ae.init(ROOT / "examples/tickets/spans.jsonl.gz", out=folder, task_unit="attribute:ticket", **answers)
    rows = list(csv.DictReader((folder / "outcomes.csv").read_text("utf-8-sig").splitlines()))
    lines = [f"{row['task_id']},{n >= 100},{'billing' if n < 150 else 'other'}\n" for n, row in enumerate(rows)]
    (folder / "outcomes.csv").write_text("task_id,acceptable,team\n" + "".join(lines))
    shown, gated = (step(evidence=folder, by="team\n", gate_segments=flag) for flag in ("false", "True"))
    assert (shown.code, shown.outputs["decision"]) == (0, "SCALE")
    assert "billing" in shown.summary
    assert (gated.code, gated.outputs["decision"]) == (3, "ASSIST")
    assert "billing" in gated.summary and "<failure" in (gated.folder / "report.xml").read_text()
    assert float(shown.outputs["saving-usd"]) == pytest.approx(2900 * 6 - 3000 * 0.5 - 22.56, abs=0.01)
    assert "true or false" in step(evidence=folder, by="team", gate_segments="ture").summary


def test_an_earlier_report_gives_the_change(step, folder):
    done = step(evidence=folder, previous=step(evidence=folder).folder / "report.json")
    assert done.code == 0
    assert "change" in json.loads((done.folder / "report.json").read_text())


def test_a_plan_is_pinned_and_a_stopped_arm_dropped(step, tmp_path):
    arms = two_arms()
    study = write_study(tmp_path / "study", arms | {"lost arm": arms["lean"]})
    digest = step(plan=study).outputs["plan-digest"]
    done = step(plan=study, expect_plan=digest, drop="lost arm")
    report = json.loads((done.folder / "frontier.json").read_text())
    assert (report["plan_pinned"], report["dropped_arms"]) == (True, ["lost arm"])
    assert step(plan=study, expect_plan="").outputs["decision"] == "INCOMPLETE"


@pytest.fixture
def encrypted_key(tmp_path):
    key, pem = Ed25519PrivateKey.generate(), serialization.Encoding.PEM
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "key.pub").write_bytes(public)
    encryption = serialization.BestAvailableEncryption(b"open sesame")
    return key.private_bytes(pem, serialization.PrivateFormat.PKCS8, encryption).decode()


@pytest.mark.parametrize("kind", ["evidence", "plan"])
def test_a_key_from_a_secret_signs_the_report_and_leaves_no_trace(step, folder, tmp_path, encrypted_key, kind):
    path = folder if kind == "evidence" else write_study(tmp_path / "study")
    done = step(**{kind: path}, signing_key=encrypted_key, signing_passphrase="open sesame")
    assert done.code == 0
    assert ae.verify(done.outputs["signed-report"], path, public_key=tmp_path / "key.pub").verified
    left = [file.read_text() for file in (tmp_path / "temp").rglob("*") if file.is_file()]
    everything = "".join((done.log, *left, *os.environ.values()))
    assert "open sesame" not in everything
    assert encrypted_key.splitlines()[1] not in everything


def test_a_key_that_cannot_sign_leaves_no_green_report(step, folder, encrypted_key):
    done = step(evidence=folder, signing_key=encrypted_key, signing_passphrase="wrong")
    assert (done.code, done.files, done.outputs["signed-report"]) == (2, ["report.md"], "")
    assert "cannot be decrypted" in done.summary
