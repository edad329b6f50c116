"""`renderer.junit@1`: one decision as a test report. A failed gate is a failure, and a problem is an error."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ae_kernel import AssuranceCase, Decision
from ae_kernel.analysis.segments import worst_decision
from ae_kernel.comparisons import Segment
from ae_kernel.phrases import first_lines
from ae_render.decision import (
    advice,
    change_wording,
    explanation_wording,
    sample_wording,
    saving_wording,
    segment_wording,
    wording,
)
from ae_render.decision.gauges import verdicts
from ae_render.primitives.escaping import visible

_SUITE = "agent-economics"


def render_junit(case: AssuranceCase) -> str:
    """One test case for each check that ran, each problem and each gated segment, so that only a SCALE is all green."""
    gated = case.segments if case.segmentation and case.segmentation.gated else ()
    root = Element("testsuites", name=_SUITE)
    suite = SubElement(root, "testsuite", name=f"{_SUITE}: {worst_decision(case) if gated else case.decision}")
    properties = SubElement(suite, "properties")
    for name in ("decision", "source", "evidence_digest", "decision_contract_digest"):
        SubElement(properties, "property", name=name, value=visible(getattr(case, name) or ""))
    if case.saving is not None:
        SubElement(properties, "property", name="saving_usd", value=f"{case.saving.total_usd:.2f}")
    for number, problem in enumerate(case.problems, 1):
        test = _test(suite, f"problem {number}: {problem.where}")
        SubElement(test, "error", type="INCOMPLETE", message=visible(problem.problem)).text = _text([str(problem)])
    for verdict in verdicts(case):
        test = _test(suite, verdict.check_id)
        if failures := verdict.failures:
            failure = SubElement(
                test, "failure", type=str(failures[0].on_failure), message=visible(failures[0].message)
            )
            failure.text = _text(first_lines([result.message for result in failures]))
        elif undecided := [result.message for result in case.undecided if result.check_id == verdict.check_id]:
            SubElement(test, "skipped", message=visible(undecided[0]))
        else:
            findings = [finding.message for finding in case.findings if finding.check_id == verdict.check_id]
            SubElement(test, "system-out").text = _text(first_lines([r.message for r in verdict.results] + findings))
    for segment in gated:
        _add_segment(suite, segment)
    standing = sample_wording.partial_sample(case)
    notes = [
        *saving_wording.details(case),
        *sample_wording.trusted(case),
        *segment_wording.opening_lines(case),
        *change_wording.opening_lines(case),
        *explanation_wording.sentences(case),
        *(sample_wording.facts(case, standing) if standing else ()),
        *advice.settings_to_change(case),
        *change_wording.rules(case),
        *wording.assumptions(case),
        *wording.label_sources(case),
        *wording.all_warnings(case),
    ]
    SubElement(suite, "system-out").text = _text(
        [f"{case.decision}. {wording.summary(case)}", *notes, *wording.limits(case)]
    )
    for element in (root, suite):
        counts = {"tests": "testcase", "failures": "failure", "errors": "error"}
        element.attrib |= {name: str(len(list(suite.iter(tag)))) for name, tag in counts.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_segment(suite: Element, segment: Segment) -> None:
    test = _test(suite, f"segment with {segment_wording.described(segment.key)}")
    if segment.decision is Decision.INCOMPLETE:
        SubElement(test, "error", type="INCOMPLETE", message="No decision can be made on this segment yet.")
    elif segment.decision is not Decision.SCALE:
        failure = SubElement(test, "failure", type=segment.decision, message=visible(segment.breaches[0]))
        failure.text = _text(first_lines(segment.breaches))


def _test(suite: Element, name: str) -> Element:
    return SubElement(suite, "testcase", classname=_SUITE, name=visible(name))


def _text(lines: Iterable[str]) -> str:
    return "\n".join(map(visible, lines))
