import json
import os
import stat

import pytest

import agent_economics as ae
from claude_code_builders import prompt, reply, result, session, subagent, tool

ANSWERS = ("--hourly-cost-usd", 60, "--minutes-by-hand", 30, "--review-minutes", 2, "--min-acceptable-rate", 0.8)


@pytest.fixture
def export(tmp_path):
    work = [reply("a", tool("t", "Bash", command="SECRET")), result("t", "SECRET\u2028" * 100), reply("b")]
    subagent(tmp_path / "export", "x", prompt("q"), reply("s"))
    return session(tmp_path / "export", prompt("p1"), *work, prompt("p2", "yes"), reply("c"), prompt("p3"), reply("d"))


def rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def test_it_writes_one_bounded_line_a_task_and_warns(cli, export, tmp_path):
    out = tmp_path / "content.jsonl"
    done = cli("content", export, "--out", out, "--max-text-chars", 200, "--task-unit", "request", "--format", "json")
    assert (done.code, done.json["tasks"], done.json["with_request"], done.json["with_answer"]) == (0, 2, 2, 2)
    assert "secrets and personal data" in done.err
    assert "SECRET" not in done.out + done.err
    assert [row["task_id"] for row in rows(out)] == ["2026-03-02-p1", "2026-03-02-p3"]
    assert len(rows(out)[0]["steps"][0]["result"]) == 200


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_only_the_owner_may_read_it_whatever_the_old_file_allowed(export, tmp_path):
    out = tmp_path / "content.jsonl"
    ae.content(export, out=out)
    out.chmod(0o644)
    assert ae.content([str(export)], out=out).to_dict()["tasks"] == len(rows(out)) == 3
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("given", "out"),
    [
        ("export/s1.jsonl", "export/s1.jsonl"),
        ("export/s1.jsonl", "export/agent-x.jsonl"),
        ("export", "export/new.jsonl"),
        ("export", "evidence/content.jsonl"),
    ],
)
def test_it_never_writes_over_an_export_or_into_evidence(cli, export, tmp_path, given, out):
    ae.init(export, out=tmp_path / "evidence")
    before = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    assert cli("content", tmp_path / given, "--out", tmp_path / out).code == 64
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before


def test_a_failure_midway_leaves_the_old_file(export, tmp_path):
    out = tmp_path / "out" / "content.jsonl"
    session(export.parent, prompt("p9"), reply("z"), name="s2", minute=90)
    ae.content(export.parent, out=out)
    before = out.read_bytes()
    with pytest.raises(ae.EvidenceError, match=r"s2\.jsonl"):
        ae.content(export.parent, out=out, progress=lambda *_: (export.parent / "s2.jsonl").unlink(missing_ok=True))
    assert [path.read_bytes() for path in out.parent.iterdir()] == [before]


def test_evidence_holds_no_content_to_write(cli, export, tmp_path):
    ae.init(export, out=tmp_path / "evidence")
    done = cli("content", tmp_path / "evidence", "--out", tmp_path / "content.jsonl")
    assert done.code == 2
    assert "the export that init read" in done.err


@pytest.mark.parametrize("unit", ["prompt", "request", "session"])
def test_no_content_enters_a_folder_a_bundle_or_a_report(cli, export, tmp_path, unit):
    folder = tmp_path / "evidence"
    cli("content", export, "--task-unit", unit, "--out", tmp_path / "content.jsonl")
    printed = [
        cli("usage", export, "--task-unit", unit),
        cli("init", export, "--task-unit", unit, "--out", folder, *ANSWERS),
    ]
    task_ids = [row["task_id"] for row in rows(tmp_path / "content.jsonl")]
    (folder / "outcomes.csv").write_text("task_id,acceptable\n" + "".join(f"{task},true\n" for task in task_ids))
    printed.append(cli("convert", folder, "--out", tmp_path / "bundle.json"))
    assert [done.code for done in printed] == [0, 0, 0]
    printed += [cli("evaluate", folder, "--format", form) for form in ("json", "markdown", "junit")]
    stored = [path.read_text(encoding="utf-8") for path in (*folder.iterdir(), tmp_path / "bundle.json")]
    assert "SECRET" in (tmp_path / "content.jsonl").read_text(encoding="utf-8")
    assert "SECRET" not in "".join([*stored, *(done.out + done.err for done in printed)])
