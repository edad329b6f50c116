import csv
import io
import json
from hashlib import sha256

import pytest

import agent_economics as ae
from ae_adapters import ReadOptions
from ae_adapters.families.spans import span_content
from ae_adapters.reading.attributes import holds_content
from ae_adapters.store.studies.task_list import read_task_list
from ae_cli.console.terminal import print_markdown
from ae_kernel.evidence.records import TOKEN_FIELDS
from builders import evidence, write_csv, write_folder
from claude_code_builders import lines, prompt, reply, result, save, subagent, tool, usage

RATES = {"big": {"input_per_million_usd": 1e3, "output_per_million_usd": 2e3, "cache_read_per_million_usd": 100}}
DAY = 86_400
NOON = 1_790_000_000 - 1_790_000_000 % DAY + DAY // 2  # on 21 September 2026


def span(trace, number=1, day=0, parent=None, kind="chat", **more):
    tokens = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5} if kind == "chat" else {}
    values = {"gen_ai.operation.name": kind, "gen_ai.request.model": "big", **tokens, **more}
    start = 0 if day is None else (NOON + day * DAY + number) * 10**9
    return {
        "traceId": f"ab{trace:030x}",
        "spanId": f"cd{number:014x}",
        "parentSpanId": f"cd{parent:014x}" if parent else "",
        "startTimeUnixNano": str(start),
        "attributes": pairs(values),
    }


def pairs(values):
    return [{"key": key, "value": {"stringValue": str(value)}} for key, value in values.items()]


@pytest.fixture
def export(tmp_path):
    def write(*spans, **resource):
        document = {"resourceSpans": [{"resource": {"attributes": pairs(resource)}, "scopeSpans": [{"spans": spans}]}]}
        return save(tmp_path / "spans.json", json.dumps(document).encode())

    return write


@pytest.fixture
def sessions(tmp_path):
    first = (prompt("p1", "Fix it\r\nnow\n"), reply("a", tool("t", "Agent", prompt="look", subagent_type="Explore")))
    later = (prompt("p2", gitBranch="fix", cwd="/shop/src"), reply("b", used=usage(cache_read_input_tokens=200)))
    save(tmp_path / "logs/s1.jsonl", lines(*first, result("t", agentId="x"), *later, cwd="/shop", gitBranch="main"))
    subagent(tmp_path / "logs", "x", prompt("q", "look"), reply("c", tool("r")), reply("d", model="unlisted"))
    return tmp_path / "logs"


def report(path, **keywords):
    return ae.usage(path, rates=RATES, **keywords).to_dict()


def calls(path, name, **keywords):
    return {group["key"][name]: group["model_calls"] for group in report(path, by=name, **keywords)["groups"]}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("source", {"claude-code": 4}),
        ("project", {"/shop": 4}),
        ("branch", {"main": 3, "fix": 1}),
        ("session", {"s1": 4}),
        ("agent", {"main": 2, "Explore": 2}),
        ("model", {"big": 3, "unlisted": 1, None: 0}),
        ("week", {"2026-W10": 4}),
    ],
)
def test_transcripts_give_groups_that_add_up(sessions, name, expected):
    assert calls(sessions, name) == expected
    found = report(sessions, by=name)
    for key in found["totals"].keys() - {"tasks", "stated_cost_usd"}:
        assert sum(group[key] for group in found["groups"]) == pytest.approx(found["totals"][key], rel=1e-11)
    for key in TOKEN_FIELDS:
        assert sum(group[key] for group in found["groups"]) == sum(model[key] for model in found["models"].values())
    assert found["groups"][0].keys() == {"key", *found["totals"], *TOKEN_FIELDS}


def test_what_is_not_named_is_in_no_report(sessions):
    assert "shop" not in json.dumps(report(sessions, by="branch"))
    assert "groups" not in report(sessions)


def test_the_prompt_has_the_digest_that_a_plan_gives_it(sessions, export, tmp_path):
    tasks = write_csv(tmp_path / "tasks.csv", [{"task_id": "a", "input": "Fix it\r\nnow\n", "rubric_version": "1"}])
    (planned,), _ = read_task_list(tasks, ReadOptions())
    assert calls(sessions, "prompt")[planned.input_digest] == 3
    spans = export(span(1, **{"gen_ai.prompt": "Refund me"}), span(2))
    assert calls(spans, "prompt") == {sha256(b"Refund me").hexdigest(): 1, None: 1}


def test_a_task_takes_the_outermost_value_and_a_span_beats_its_resource(export):
    root = span(1, kind="invoke_agent", queue="billing", **{"session.id": "s"})
    path = export(root, span(1, 2, parent=1, queue="inner"), span(2), queue="any", **{"service.name": "desk"})
    assert calls(path, "attribute:queue") == {"billing": 1, "any": 1}
    assert (calls(path, "service"), calls(path, "session")) == ({"desk": 2}, {"s": 1, None: 1})


def test_a_nested_agent_has_its_own_name(export):
    outer = span(1, 1, kind="invoke_agent", **{"gen_ai.agent.name": "desk"})
    inner = span(1, 3, parent=1, kind="invoke_agent", **{"gen_ai.agent.name": "search"})
    path = export(outer, span(1, 2, parent=1), inner, span(1, 4, parent=3), span(1, 5, parent=3))
    assert calls(path, "agent") == {"main": 1, "search": 2}


def test_keys_of_content_are_refused_and_never_suggested(export):
    keys = {*span_content._TOOL_INPUTS, *span_content._TOOL_OUTPUTS, "llm.input_messages.0.message.content", "events"}
    assert [key for key in keys if not holds_content(key)] == []
    assert not any(map(holds_content, ("gen_ai.response.model", "prompt.version", "user.id", "context.tenant")))
    path = export(span(1, queue="a", **{"input.value": "SECRET"}))
    assert [problem.code for problem in ae.usage(path, by="attribute:input.value").problems] == ["private-attribute"]
    (problem,) = ae.usage(path, by="input.value").problems
    assert "attribute:queue" in problem.fix and "day" in problem.fix and "input.value" not in problem.fix


def test_days_select_calls_and_keep_the_stated_cost_comparable(export):
    stated = {"gen_ai.usage.cost": 0.02}
    path = export(*(span(trace, day=day, **stated) for trace, day in enumerate((0, 1, 1, 2, None), 1)))
    found = report(path, since="2026-09-22", until="2026-09-22", by="day")
    assert (found["totals"]["known_cost_usd"], found["totals"]["stated_cost_usd"]) == (0.04, 0.04)
    assert found["groups"][0]["stated_cost_usd"] == 0.04
    assert found["selection"]["calls_without_time"] == 1 and "1 call without a time" in found["warnings"][0]
    assert calls(path, "day", until="2026-09-22", timezone="Pacific/Auckland") == {"2026-09-22": 1}
    assert "run from 2026-09-21 to 2026-09-23" in ae.usage(path, since="2027-01-01", by="day").to_markdown()


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"since": "21/09/2026"}, "such as 2026-09-21"),
        ({"timezone": "Mars"}, "Europe/Berlin"),
        ({"since": "2026-02-02", "until": "2026-02-01"}, "Swap"),
    ],
)
def test_a_bad_date_or_zone_gets_a_next_step(sessions, keywords, words):
    with pytest.raises(ae.UsageError, match=words):
        ae.usage(sessions, **keywords)


def test_the_cache_has_its_part_of_the_cost(sessions):
    found = ae.usage(sessions, rates=RATES, by="branch")
    rows = {row["branch"]: row for row in csv.DictReader(io.StringIO(found.render("csv")))}
    assert (rows["fix"]["known_cost_usd"], rows["fix"]["cache_cost_usd"]) == ("0.04", "0.02")
    assert "| fix 1 1 $0.04 50.0% $0.02 $0.00 |" in " ".join(found.to_markdown().replace(" | ", " ").split())


def test_no_cell_is_a_formula(cli, export):
    path = export(*(span(trace, q=text) for trace, text in enumerate(("=1+1", "@a", "x;=2", "-3"), 1)))
    rows = csv.DictReader(io.StringIO(cli("usage", path, "--by", "attribute:q", "--format", "csv").out))
    assert {row["attribute:q"] for row in rows} == {"'=1+1", "'@a", "x;'=2", "'-3"}
    assert cli("usage", path, "--format", "csv").out.startswith("task_id,model_calls,")
    refused = cli("usage", path, "--by", "nothing", "--format", "csv")
    assert (refused.code, refused.out, "attribute:q" in refused.err) == (2, "", True)


@pytest.mark.parametrize("width", [60, 80, 140])
def test_a_thousand_groups_with_long_names_stay_one_short_table(export, capsys, monkeypatch, width):
    path = export(*(span(trace, q=f"/{'long' * 20}/{trace}") for trace in range(1, 1001)))
    monkeypatch.setenv("COLUMNS", str(width))
    print_markdown(ae.usage(path, rates=RATES, by="attribute:q").to_markdown())
    shown = capsys.readouterr().out.splitlines()
    assert max(map(len, shown)) <= width and len(shown) < (200 if width == 60 else 140)
    assert ["980", "cheaper", "980", "$19.60", "98.0%", "$0.00", "$0.00"] in map(str.split, shown)


def test_folders_and_bundles_group_by_their_own_columns(tmp_path):
    parts = evidence(4)
    for index, row in enumerate(parts["outcomes"]):
        row["queue"] = "billing" if index else ""
    folder = write_folder(tmp_path / "evidence", parts)
    ae.convert(folder, out=tmp_path / "bundle.json", attribute="queue")
    assert calls(folder, "queue") == calls(tmp_path / "bundle.json", "queue") == {"billing": 3, None: 1}


def test_init_fills_a_column_and_keeps_what_was_typed(export, tmp_path):
    sheet = tmp_path / "e/outcomes.csv"
    ae.init(export(span(1, queue="billing"), span(2, queue="=sales")), out=sheet.parent, attribute="attribute:queue")
    sheet.write_bytes(sheet.read_bytes().replace(b"billing", b"refunds"))
    again = ae.init(export(span(1, queue="billing"), span(3, queue="support")), out=sheet.parent)
    assert calls(sheet.parent, "queue") == {"refunds": 1, "=sales": 1, "support": 1}
    assert any("keeps what it holds for 1 task" in warning for warning in again.warnings)
    assert b"'=sales" in sheet.read_bytes() and b"support" not in (tmp_path / "e/traces.json").read_bytes()
    with pytest.raises(ae.EvidenceError, match="attribute:queue"):
        ae.init(export(span(1, queue="billing")), out=tmp_path / "other", attribute="attribute:qeue")
    assert not (tmp_path / "other").exists()
