"""Outcomes as JUnit XML. Each test case is a row."""

import re
from array import array
from collections.abc import Container, Iterator, Sequence
from xml.parsers import expat

from msgspec import Struct, field
from msgspec.structs import replace

from ae_adapters.store.labels.table import LabelTable, Wanted, table_of_records
from ae_kernel import EvidenceError
from ae_kernel.evidence.tables import Origin
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import counted, listed

_RESULT_OF_ELEMENT = {
    "skipped": "skipped",
    "failure": "failed",
    "rerunFailure": "failed",
    "error": "error",
    "rerunError": "error",
    "flakyFailure": "flaky",
    "flakyError": "flaky",
    "rerun": "flaky",
}
# GoogleTest, CTest and others state a result in the attribute status or result.
_RESULT_OF_WORD = {
    **dict.fromkeys(
        ("notrun", "disabled", "suppressed", "skip", "skipped", "pending", "ignored", "untested"), "skipped"
    ),
    **dict.fromkeys(("fail", "failed", "failure"), "failed"),
    **dict.fromkeys(("error", "errored", "timeout", "timedout"), "error"),
}
_SUITE_OF_PYTEST = ("name", "errors", "failures", "skipped", "tests")
"""The first attributes of a suite that pytest wrote, whatever the user named it."""
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4})")


class _Case(Struct):
    line: int
    name: str
    classname: str
    signs: set[str] = field(default_factory=set)
    properties: dict[str, str] = field(default_factory=dict)

    @property
    def result(self) -> str:
        """The worst that the file says of it."""
        return next((sign for sign in ("error", "failed", "flaky", "skipped") if sign in self.signs), "passed")


class _Collector:
    """Keeps the test cases as the parser passes them."""

    def __init__(self, name: str) -> None:
        self.cases: list[_Case] = []
        self.suite_faults = 0
        self._name = name
        self._open: list[_Case] = []
        self._suites: list[tuple[dict[str, str], int]] = []
        """The attributes of each open suite, and the number of cases before it."""
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "testcase":
            case = _Case(self.parser.CurrentLineNumber, attributes.get("name", ""), attributes.get("classname", ""))
            words = (attributes.get(key, "").lower() for key in ("status", "result"))
            case.signs.update(_RESULT_OF_WORD[word] for word in words if word in _RESULT_OF_WORD)
            self.cases.append(case)
            self._open.append(case)
        elif tag == "testsuite":
            self._suites.append((attributes, len(self.cases)))
        elif not self._open:
            self.suite_faults += tag in ("failure", "error")
        elif tag in _RESULT_OF_ELEMENT:
            self._open[-1].signs.add(_RESULT_OF_ELEMENT[tag])
        elif tag == "property":
            self._open[-1].properties[attributes.get("name", "")] = attributes.get("value", "")

    def _end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "testcase":
            self._open.pop()
        elif tag == "testsuite":
            suite, start = self._suites.pop()
            if suite.get("name") == "pytest" or tuple(suite)[: len(_SUITE_OF_PYTEST)] == _SUITE_OF_PYTEST:
                _mark_failed_attempts(self.cases[start:], suite.get("tests", ""))

    def _refuse_entity(self, *_: object) -> None:
        """An entity can name another file, or grow without bound."""
        problem = "declares an XML entity, which is not read"
        raise EvidenceError(code="wrong-kind", where=self._name, problem=problem, fix="Remove its DOCTYPE.")


def read_junit(data: bytes, name: str, wanted: Wanted, task_ids: Container[str]) -> LabelTable:
    """Raises `EvidenceError` if the file is not whole XML, or has no test case."""
    collector = _Collector(name)
    try:
        collector.parser.Parse(data.lstrip(), True)
    except EvidenceError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two are about its declared encoding
        fix = "Let the test run finish, and give the report that it wrote, in UTF-8."
        raise EvidenceError(code="damaged-input", where=name, problem=f"is not XML ({error})", fix=fix) from None
    if not collector.cases:
        fix = "Give JUnit XML, CSV or JSON lines."
        raise EvidenceError(code="nothing-to-read", where=name, problem="has no testcase element", fix=fix)
    cases = list(_without_reruns(collector.cases))
    origin = Origin(name, "line", array("q", (case.line for case in cases)))
    table = table_of_records([_record(case, task_ids) for case in cases], wanted, origin)
    return replace(
        table,
        not_run=frozenset(position for position, case in enumerate(cases) if case.result == "skipped"),
        warnings=list(_warnings(cases, collector.suite_faults, name, wanted)),
    )


def _mark_failed_attempts(cases: Sequence[_Case], stated_count: str) -> None:
    """pytest writes an attempt that a plugin ran again as it writes a pass, but leaves it out of the suite's count.

    Subtests add to that count and are no cases. So where it differs, only a repeat of the whole suite is no rerun.
    """
    count = int(stated_count) if re.fullmatch("[0-9]{1,9}", stated_count) else 0
    if count == len(cases) or not cases:
        return
    runs_of: dict[tuple[str, str], list[_Case]] = {}
    for case in cases:
        runs_of.setdefault((case.classname, case.name), []).append(case)
    rounds = min(count // len(runs_of), *map(len, runs_of.values()))
    for runs in runs_of.values():
        for attempt in runs[:-1] if len(runs) > rounds else ():
            attempt.signs.add("failed")
            attempt.properties = runs[-1].properties  # an attempt may have failed before it recorded them


def _without_reruns(cases: Sequence[_Case]) -> Iterator[_Case]:
    """Cases of one class and name are runs of one test, which is flaky if it passed only in the end."""
    runs_of: dict[object, list[_Case]] = {}
    for position, case in enumerate(cases):
        identity = (case.classname, case.name, *case.properties.items()) if case.classname else position
        runs_of.setdefault(identity, []).append(case)
    for runs in runs_of.values():
        ran = [run for run in runs if run.result != "skipped"] or runs
        if any(run.result != "passed" for run in ran[:-1]) and ran[-1].result == "passed":
            ran[-1].signs.add("flaky")
        yield ran[-1]


def _record(case: _Case, task_ids: Container[str]) -> dict[str, str]:
    qualified = [f"{case.classname}{joint}{case.name}" for joint in (".", "::", "#")]
    name = _as_task(case.name, task_ids) or case.name
    task_id = next(filter(None, (_as_task(text, task_ids) for text in qualified)), name)
    parameter = case.name.partition("[")[2].removesuffix("]")
    result = case.result
    return {
        "task_id": case.properties.get("task_id") or task_id,
        "acceptable": "yes" if result == "passed" else "no",
        "result": result,
        "name": name,
        "classname": case.classname,
        "parameter": _as_task(parameter, task_ids) or parameter,
    } | {f"properties.{key}": value for key, value in case.properties.items()}


def _as_task(text: str, task_ids: Container[str]) -> str | None:
    """The task that is spelt so, or else the one that pytest would escape so, as it does outside printable ASCII."""
    if text in task_ids:
        return text
    unescaped = normal_id(_ESCAPE.sub(lambda escape: escape[0].encode().decode("unicode_escape"), text))
    return unescaped if unescaped in task_ids else None


def _warnings(cases: Sequence[_Case], suite_faults: int, name: str, wanted: Wanted) -> Iterator[str]:
    flaky = [case.name for case in cases if case.result == "flaky"]
    if flaky and "result" not in wanted.names:
        yield (
            f"{name}: {counted(len(flaky), 'test')} passed only on a rerun ({listed(flaky)}), which is not acceptable. "
            "To accept that, pass --acceptable-if result=passed,flaky."
        )
    if suite_faults:
        yield f"{name} has {counted(suite_faults, 'failure')} outside any test case. Check that the tests really ran."
