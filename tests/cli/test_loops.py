"""The repeated-tool diagnostic points at loops, and not at an agent that works through several files."""

import json

import pytest

import agent_economics as ae
from builders import BASELINE, POLICY, RATES, evidence, outcome, tool_call, write_folder, write_json
from claude_code_builders import prompt, reply, result, session, tool

FILES = {"busy": [f"SECRET-{number}" for number in range(30)], "stuck": ["SECRET-a", *["SECRET-b"] * 6, "SECRET-c"]}


def transcripts(folder):
    for name, paths in FILES.items():
        keys = [f"{name}{step}" for step in range(len(paths))]
        steps = [(reply(key, tool(key, path=path)), result(key)) for key, path in zip(keys, paths, strict=True)]
        session(folder, prompt(name), *(record for step in steps for record in step), name=name)
    return folder


def spans(folder, with_values=True):
    rows = []
    for trace, paths in enumerate(FILES.values(), 1):
        for step, path in enumerate(paths, 1):
            attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "Read"}
            if with_values:
                attributes["gen_ai.tool.call.arguments"] = json.dumps({"path": path})
            rows.append(
                {
                    "traceId": f"{trace}" * 32,
                    "spanId": f"{trace}{step:015}",
                    "name": "execute_tool Read",
                    "startTimeUnixNano": str(1_772_000_000_000_000_000 + step * 10**9),
                    "attributes": [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()],
                }
            )
    return write_json(folder / "spans.json", {"resourceSpans": [{"scopeSpans": [{"spans": rows}]}]})


def runs_found(export, folder):
    """The length of each run that is reported under the threshold that `init` drafted."""
    ae.init(export, out=folder)
    drafted = json.loads((folder / "policy.json").read_text())
    tasks = {event["task_id"] for event in json.loads((folder / "traces.json").read_text())["events"]}
    case = ae.evaluate(
        folder,
        outcomes=list(map(outcome, tasks)),
        rates=RATES | {"big": RATES["large"]},
        baseline=BASELINE,
        policy=drafted | POLICY,
    ).case
    assert case.problems == ()
    return [int(found.message.split()[4]) for found in case.findings if "repeated-tool" in found.check_id]


@pytest.mark.parametrize("export", [transcripts, spans])
def test_only_the_task_that_repeats_its_values_is_named(tmp_path, export):
    assert runs_found(export(tmp_path / "export"), tmp_path / "evidence") == [6]
    assert "SECRET" not in (tmp_path / "evidence/traces.json").read_text()


def test_without_values_only_a_very_long_run_is_named(tmp_path):
    assert runs_found(spans(tmp_path, with_values=False), tmp_path / "evidence") == [30]


def test_reading_an_export_again_marks_the_same_calls(tmp_path):
    export, traces = transcripts(tmp_path / "export"), tmp_path / "evidence/traces.json"
    ae.init(export, out=traces.parent)
    first = traces.read_bytes()
    ae.init(export, out=traces.parent)
    assert traces.read_bytes() == first


def test_a_repetition_that_many_tasks_share_is_told_once(cli, tmp_path):
    document = evidence()
    document["events"] += [tool_call(f"t{task:02}", step) for task in range(6) for step in (3, 4)]
    report = cli("evaluate", write_folder(tmp_path, document)).out
    assert "6 of 8 tasks make 3 or more like tool calls running" in report
    assert report.count("with one argument shape") == 3
