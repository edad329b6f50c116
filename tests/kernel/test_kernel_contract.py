import json
import sys
from functools import partial
from hashlib import sha256

import msgspec
import pytest
from msgspec.structs import replace

import agent_economics as ae
from ae_kernel import Finding
from builders import ROOT, decide

DEFAULT_DIGEST = "4847774223690c9df11b56eb3d3c37ee6adced105354472fc19061298fb27e92"
PASS, WARN, FAIL = ae.CheckStatus
ASSIST, STOP = ae.Decision.ASSIST, ae.Decision.STOP
AS_DIAGNOSTIC = {"mode": ae.CheckMode.DIAGNOSTIC, "failure_route": None}


def says(status, route=None, **changes):
    return ae.CheckOutput((replace(ae.CheckResult("mine", status, "So it is.", route), **changes),))


def mine(output=None, **changes):
    def run(view):
        return output

    return replace(ae.CheckSpec("mine", "1", ae.CheckMode.GATE, frozenset(), run, STOP), **changes)


def with_defaults(check):
    return decide(checks=(*ae.default_checks(), check))


def test_the_default_contract_digest_is_pinned():
    """Users pin it too: a change here fails their builds."""
    assert decide().decision_contract_digest == DEFAULT_DIGEST
    assert DEFAULT_DIGEST in (ROOT / "docs/internals/digests.md").read_text(encoding="utf-8")


def test_the_contract_digest_is_that_of_sorted_compact_json():
    case = with_defaults(mine(says(PASS), version="é"))
    text = json.dumps(msgspec.to_builtins(case.contract), sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert case.decision_contract_digest == sha256(text.encode()).hexdigest()


def test_every_term_and_the_order_change_the_digest():
    changes = [{}, {"version": "2"}, {"failure_route": ASSIST}, {"covers": {ae.Coverage.TAIL_RISK}}, AS_DIAGNOSTIC]
    cases = [with_defaults(mine(says(PASS), **change)) for change in changes]
    cases += [with_defaults(mine(says(PASS, check_id="b"), id="b")), decide(), decide(checks=ae.default_checks()[::-1])]
    assert len({case.decision_contract_digest for case in cases}) == len(cases)


@pytest.mark.parametrize("route", [ASSIST, STOP])
def test_a_local_gate_decides_by_its_route(route):
    case = with_defaults(mine(says(FAIL, route), failure_route=route))
    assert (case.decision, case.breaches) == (route, ("So it is.",))


def test_a_diagnostic_covers_nothing_whatever_it_claims():
    claim = mine(says(PASS), covers=frozenset(ae.Coverage), **AS_DIAGNOSTIC)
    assert decide(checks=[claim]).missing_coverage == tuple(ae.Coverage)


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (mine(id="gate.net-value"), "More than one check"),
        (says, "Wrap it in a CheckSpec"),
        (mine(id=" "), "needs an ID"),
        (mine(version=1), "needs an ID and a version"),
        (mine(mode="gate"), "needs a CheckMode"),
        *((mine(covers=covers), "set of Coverage") for covers in ({"speed"}, None, ae.Coverage.TAIL_RISK)),
        *((mine(failure_route=route), "failure_route") for route in (None, ae.Decision.SCALE, "STOP")),
        (mine(mode=ae.CheckMode.DIAGNOSTIC), "failure_route"),
        *((mine(run=run), "no Python source") for run in (len, partial(says), None)),
    ],
)
def test_a_badly_declared_check_is_refused_at_construction(check, words):
    with pytest.raises(ae.ContractError, match=words):
        ae.AssuranceEngine((*ae.default_checks(), check))


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (mine(says(PASS, check_id="gate.net-value")), "under the ID gate.net-value"),
        (mine(replace(says(PASS), findings=(Finding("other", "x"),))), "under the ID other"),
        (mine(says(FAIL), **AS_DIAGNOSTIC), "failed or routed"),
        (mine(says(WARN, STOP), **AS_DIAGNOSTIC), "failed or routed"),
        (mine(ae.CheckOutput()), "no verdict"),
        (mine(says(WARN)), "no verdict"),
        *((mine(says(FAIL, route)), "Set on_failure to STOP") for route in (None, ASSIST, ae.Decision.SCALE)),
        (mine(True), "not a CheckOutput"),
        (mine(ae.CheckOutput(says(PASS).results[0])), "tuple of CheckResult"),
        (mine(says("FAIL", STOP)), "not a CheckStatus"),
        (mine(says(FAIL, "STOP")), "not a Decision"),
        *((mine(says(PASS, **{field: []})), "not text") for field in ("check_id", "message", "task_id")),
        (mine(says(PASS, observed="1")), "not an int or a float"),
        (mine(run=lambda view: 1 / 0), "raised ZeroDivisionError"),
        (mine(run=lambda view: sys.exit(0)), "raised SystemExit"),
        (mine(run=lambda view: setattr(view.metrics, "acceptable", 8)), "raised AttributeError"),
    ],
)
def test_a_check_that_oversteps_is_refused_at_evaluation(check, words):
    engine = ae.AssuranceEngine((*ae.default_checks(), check))
    with pytest.raises(ae.ContractError, match=words):
        decide(checks=engine.checks)
