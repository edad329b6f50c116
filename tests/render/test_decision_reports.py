import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import agent_economics as ae
from ae_render.primitives.escaping import json_pieces, json_text, markdown_text, visible
from builders import decide, evidence, outcome, tool_call


def case_for(decision):
    document = evidence(4)
    document["policy"]["assume"] = {"human_minutes": 1}
    loss = {"SCALE": 0, "ASSIST": 6, "STOP": 90, "INCOMPLETE": None}[decision]
    document["outcomes"][1] |= {"incident_loss_usd": loss, "human_minutes": None}
    return decide(document | {"warnings": ["The export may lack its last line."]})


@pytest.mark.parametrize("decision", list(map(str, ae.Decision)))
def test_report_bytes(decision, pinned):
    case = case_for(decision)
    assert case.decision == decision
    assert ae.render_markdown(case).encode() == pinned("md")
    assert ae.render_json(case).encode() == pinned("json")


def test_the_decision_why_and_next_steps_fit_on_one_screen_when_every_gate_fails():
    document = evidence(50)
    document["outcomes"] = [row | {"acceptable": False, "incident_loss_usd": 9} for row in document["outcomes"]]
    document["policy"]["max_calls_per_task"] = 1
    opening = ae.render_markdown(decide(document)).split("## Where the money goes")[0]
    assert opening.startswith("# Decision: STOP") and "## What to do next" in opening
    assert len(opening.splitlines()) <= 24


def test_markdown_counts_what_json_lists():
    document = evidence(30)
    document["policy"]["max_calls_per_task"] = 1
    case = decide(document)
    assert "and 26 more results" in ae.render_markdown(case)
    assert sum(row["status"] == "FAIL" for row in json.loads(ae.render_json(case))["checks"]) == 30


@given(st.text(st.sampled_from("ab1 .)\\`*_[]()<>#+-=!|~&;$:\n\x1b\u202e"), min_size=1).filter(lambda t: t.strip()))
def test_any_text_stays_text_in_markdown(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(f"- {markdown_text(text)}")
    assert [token.type for token in tokens][2:-2] == ["paragraph_open", "inline", "paragraph_close"]
    assert [(child.type, child.content) for child in tokens[3].children] == [("text", visible(text).strip())]


def test_json_holds_no_control_code_and_keeps_the_text():
    name = "a\x1b[2J\x9b\u202eé"
    text = ae.render_json(decide(evidence(events=[tool_call(name)], outcomes=[outcome(name)])))
    assert not set(text) & set("\x1b\x9b\u202e")
    assert json.loads(text)["tasks"][0]["task_id"] == name


@pytest.mark.parametrize("batches", [[], [[1]], [[{"a": [], "b": "\u202e"}, 2], [3]]])
def test_json_in_pieces_is_the_same_text(batches):
    around = {"inner": {"rows": []}, "text": '\n  "rows": []', "rows": [], "last": 1}
    rows = [row for batch in batches for row in batch]
    assert "".join(json_pieces(around, "rows", batches)) == json_text(around | {"rows": rows})
