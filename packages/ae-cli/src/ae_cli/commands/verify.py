"""`verify`: recompute a stored report from its evidence."""

import os
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import ae_render
from ae_adapters.bundles.json_source import check_version
from ae_adapters.formats.json_text import decode_any, read_json
from ae_cli import exits
from ae_cli.commands import evaluate, frontier
from ae_cli.console.output import refuse, show
from ae_cli.inputs import PARTS, input_paths, read_options
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted
from ae_render.primitives.escaping import json_text, markdown_text
from ae_render.primitives.markdown import bullets, document, section
from agent_economics import pins
from agent_economics.verification.report_diff import Diff, Difference, Json

_DIGESTS = {"contract": "decision_contract_digest", "evidence": "evidence_digest"}
_EVIDENCE_FLAGS = (*PARTS, "assume", "expect_evidence")
_NEXT = {
    "evidence": "Give the evidence that the report was made from, with the same flags.",
    "check code": "Verify with the release that made the report, and a team's own checks with the script that runs them.",
}
_PINNED = "The report is INCOMPLETE because a pin was not met, which the evidence cannot show. Make a new one."
_DISTRUST = "Do not rely on this report. Make a new one from the evidence."


def run(args: Namespace) -> int:
    """Say whether the report agrees, and exactly what does not."""
    input_paths(args)
    try:
        stored = _read(args)
        fresh = _recomputed(stored, args)
        diff = _compared(stored, fresh, args.report.name)
    except EvidenceError as error:
        refuse(error.problems, args.format)
        return exits.INCOMPLETE
    found = [*_unmet_pins(stored, fresh, args), *diff.differences]
    steps = _next_steps(stored, fresh, found, diff.notices) if found else []
    if args.format == "json":
        show(_json(fresh, found, diff.notices, steps))
    else:
        show(_markdown(fresh, found, diff.notices, steps), markdown=True)
    return exits.INCOMPLETE if found else 0


def _read(args: Namespace) -> Json:
    name, fix = args.report.name, "Give the whole JSON report of evaluate --format json, or a frontier.json."
    if os.path.isdir(args.report):  # noqa: PTH112 (the method raises for a folder that may not be read)
        raise EvidenceError(
            code="wrong-kind",
            where=name,
            problem="is a folder",
            fix="Name the JSON report first, and then its evidence.",
        )
    if args.report.suffix.lower() in (".md", ".xml", ".svg"):
        raise EvidenceError(code="wrong-kind", where=name, problem="is not a JSON report", fix=fix)
    report: Any = read_json(args.report, read_options(args))
    parts = _manifests(report) if isinstance(report, dict) and "decision" in report else None
    if parts is None or not (parts or "arms" in report):
        raise EvidenceError(
            code="wrong-kind", where=name, problem="is not a report with a decision and a manifest", fix=fix
        )
    check_version(report.get("schema_version", 1), name)
    lacking = [key for part in parts for key in _DIGESTS.values() if key not in part]
    core = ("selected_arm", "plan_digest", "comparisons") if "arms" in report else ("metrics", "checks")
    if lacking := lacking + [key for key in core if key not in report]:
        raise EvidenceError(
            code="damaged-input", where=name, problem=f"lacks {lacking[0]}, which every report has", fix=fix
        )
    if report["decision"] == "EXPLORATORY":
        fix = "Run compare again and compare the bytes, or make a study with plan."
        raise EvidenceError(
            code="wrong-kind", where=name, problem="comes from compare, which has no plan to verify against", fix=fix
        )
    return dict(report)


def _manifests(report: Json) -> list[Json]:
    parts = report["arms"] if "arms" in report else [report.get("manifest")]
    return [part for part in parts if isinstance(part, dict)] if isinstance(parts, list) else []


def _recomputed(stored: Json, args: Namespace) -> Json:
    """The report as this build makes it. Raises `EvidenceError` for unusable evidence that the report did not meet."""
    if "arms" not in stored:
        case = evaluate.decide(args, explain="sensitivity" in stored or "shortfalls" in stored)
        text, unusable = ae_render.render_json(case), () if case.evidence_digest else case.problems
    elif args.path is None or any(getattr(args, flag) not in (None, []) for flag in _EVIDENCE_FLAGS):
        raise exits.UsageError("error: a frontier report is verified against its plan alone: verify REPORT PLAN.")
    else:
        study = frontier.decide(args.path, args)
        read = study.arms and all(arm.case for arm in study.arms)
        text, unusable = ae_render.render_frontier_json(study), () if read else study.problems
    fresh: Json = decode_any(text)
    # Unusable evidence has no digest, so only the same problems show that it is the report's.
    if unusable and stored.get("problems") != fresh["problems"]:
        raise EvidenceError(unusable)
    return fresh


def _compared(stored: Json, fresh: Json, name: str) -> Diff:
    try:
        return Diff(stored, fresh)
    except RecursionError:
        raise EvidenceError(
            code="too-deep", where=name, problem="is nested more deeply than any report", fix=_DISTRUST
        ) from None


def _unmet_pins(stored: Json, fresh: Json, args: Namespace) -> Iterator[Difference]:
    for kind, key in _DIGESTS.items():
        for whose, report in (("the report's", stored), ("the recomputed", fresh)):
            for digest in dict.fromkeys(str(part[key]) for part in _manifests(report) or [{key: "unknown"}]):
                for problem in pins.unmet(kind, getattr(args, f"expect_{kind}"), digest, whose):
                    yield Difference("evidence" if kind == "evidence" else "check code", problem.where, problem.problem)


def _next_steps(stored: Json, fresh: Json, found: list[Difference], notices: list[str]) -> list[str]:
    if _missed_a_pin(stored):
        return [_PINNED]
    kinds = {difference.kind for difference in found}
    if any(notice.startswith("Check ") for notice in notices):
        kinds.add("check code")
    steps = [step for kind, step in _NEXT.items() if kind in kinds]
    stated = stored.get("assumptions") if "evidence" in kinds and "arms" not in stored else None
    if isinstance(stated, list) and stated != fresh["assumptions"]:
        rows = [row for row in stated if isinstance(row, dict)]
        if flags := " ".join(f"--assume {row.get('field')}={row.get('value')}" for row in rows):
            steps.append(f"The report rests on {flags}. Pass that if you accept it.")
    return steps or [_DISTRUST]


def _missed_a_pin(report: Json) -> bool:
    problems = report["problems"] if isinstance(report.get("problems"), list) else []
    return any(isinstance(row, dict) and row.get("where") in pins.FLAGS for row in problems)


def _json(fresh: Json, found: list[Difference], notices: list[str], steps: list[str]) -> str:
    answer = {
        "verified": not found,
        "decision": fresh["decision"],
        "differences": [difference._asdict() for difference in found],
        "notices": notices,
        "next_steps": steps,
    }
    return json_text(answer)


def _markdown(fresh: Json, found: list[Difference], notices: list[str], steps: list[str]) -> str:
    decision = markdown_text(f"{fresh['decision']} {fresh.get('selected_arm') or ''}")
    return document(
        "# Not verified" if found else f"# Verified: {decision}",
        f"{counted(len(found), 'difference')}. The evidence gives {decision}."
        if found
        else "The evidence gives the report's decision and figures.",
        bullets(
            found, lambda row: f"{row.kind.capitalize()}, {row.where}: {row.what}.", rest=", listed by --format json"
        ),
        section("Notices", bullets(notices, rest=", listed by --format json")),
        section("What to do next", bullets(steps)),
    )
