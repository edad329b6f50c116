"""Every problem that the product raises has a code, and the manual lists exactly those codes."""

import ast
import re

from ae_kernel.evidence.records import DOUBT_CODES
from builders import ROOT


def calls_in_the_source():
    for file in sorted(ROOT.glob("packages/*/src/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call):
                yield f"{file.name}:{node.lineno}", node, {keyword.arg: keyword.value for keyword in node.keywords}


def test_no_problem_is_made_without_a_code():
    made = [
        (place, keywords)
        for place, call, keywords in calls_in_the_source()
        if getattr(call.func, "id", None) in ("Problem", "EvidenceError") and "fix" in keywords
    ]
    assert made
    assert [place for place, keywords in made if "code" not in keywords] == []


def test_the_manual_lists_every_code_once():
    codes = [keywords.get("code") for _, _, keywords in calls_in_the_source() if "fate" not in keywords]
    raised = {code.value for code in codes if isinstance(code, ast.Constant) and isinstance(code.value, str)}
    page = (ROOT / "docs/reference/problems.md").read_text(encoding="utf-8")
    explained = re.findall(r"^\| `([a-z-]+)` \|", page, re.M)
    named = re.findall(r"`([a-z-]+)`", " ".join(re.findall(r"^The others\b.*?`\.$", page, re.M | re.S)))
    assert sorted(explained + named) == sorted({*raised, *DOUBT_CODES, "missing-spend", "other"})
