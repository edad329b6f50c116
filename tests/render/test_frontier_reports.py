from itertools import combinations
from xml.etree import ElementTree

import pytest

import agent_economics as ae
from ae_cli.console.terminal import print_markdown
from ae_render.frontier.candidate_wording import net_range
from ae_render.frontier.outline import opening
from ae_render.primitives.svg import Box, text_width
from builders import ROOT, arm, write_study

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("study", ["example", "incomplete"])
def test_artifact_bytes(study, pinned, tmp_path):
    case = ae.run_frontier(
        ROOT / "examples/compute-frontier" if study == "example" else write_study(tmp_path, min_paired_tasks=99)
    )
    assert ae.render_frontier_markdown(case).encode() == pinned("md")
    assert ae.render_frontier_json(case).encode() == pinned("json")
    assert ae.render_frontier_svg(case).encode() == pinned("svg")


def test_the_example_adopts_one_arm_and_rejects_one_for_each_reason():
    case = ae.run_frontier(ROOT / "examples/compute-frontier")
    assert {row.candidate_arm: row.failed for row in case.comparisons} == {
        "routed": (),
        "small": ("breakage",),
        "large-trimmed": ("cost",),
    }


@pytest.mark.parametrize("spread", [0, 0.002, 0.06])
def test_sixteen_labels_do_not_collide(tmp_path, spread):
    arms = {
        f"a-rather-long-model-name-{n:02}": arm([(t > n % 3, 1 - spread * n) for t in range(20)]) for n in range(16)
    }
    tree = ElementTree.fromstring(ae.render_frontier_svg(ae.run_frontier(write_study(tmp_path, arms))))
    boxes = []
    for label in tree.findall(f"{SVG}g[@paint-order]/{SVG}text"):
        width, y = text_width(label.text), float(label.get("y"))
        left = float(label.get("x")) - width * {None: 0, "middle": 0.5, "end": 1}[label.get("text-anchor")]
        boxes.append(Box(left, y - 10, left + width, y + 3))
    named = "".join(label.text for label in tree.findall(f"{SVG}g[@paint-order]/{SVG}text"))
    assert len(boxes) >= 4 and "name-00" in named
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_an_arm_name_stays_text(tmp_path):
    name = "<script>&\x01](x)"
    case = ae.run_frontier(write_study(tmp_path, {"now": arm([(True, 1)] * 60), name: arm([(True, 0.5)] * 60)}))
    picture = ae.render_frontier_svg(case)
    assert "<script>&\\x01](x)" in "".join(ElementTree.fromstring(picture).itertext())
    assert "href" not in picture and "url(" not in picture
    assert "<script>" not in ae.render_frontier_markdown(case).replace("\\<", "")


@pytest.mark.parametrize("name", ["lean", "a-provider/a-rather-long-model-name-20251118"])
def test_a_narrow_terminal_splits_no_name_or_figure(tmp_path, name, capsys, monkeypatch):
    case = ae.run_frontier(write_study(tmp_path, {"now": arm([(True, 1)] * 60), name: arm([(True, 0.5)] * 60)}))
    monkeypatch.setenv("COLUMNS", "80")
    print_markdown(opening(case).partition("## Bounds")[2])
    narrow = capsys.readouterr().out
    assert max(map(len, narrow.splitlines())) <= 80
    assert all(text in narrow for text in (name, *net_range(case.comparisons[0]).split(), "50.0%"))
