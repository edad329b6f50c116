"""What differs between a stored JSON report and the same report computed now."""

import json
import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Any, NamedTuple

from ae_kernel import CheckMode, CheckStatus
from ae_kernel.contracts.contract import canonical_json
from ae_kernel.phrases import quoted
from agent_economics.inputs.stored_report import Json, StoredReport, objects_in
from agent_economics.trust import report_keys as keys

_ORDER = ("evidence", "check code", "decision", "figure", "sentence")
_FILE_NAME = re.compile(r"[\w.-]+\.(?:csv|tsv|jsonl?|gz|zst)\b|the \w+ table")
_LONGEST_CITATION = 300
_NO_CODE = "a problem without a code"
_FINGERPRINTS = {"implementation_digest": "its own code", "dependency_digest": "the code or values that it uses"}


class Difference(NamedTuple):
    """`kind` is evidence, check code, decision, figure or sentence."""

    kind: str
    where: str
    what: str


class Diff:
    """Differences fail a verification. Notices tell of what a later release or another source may change."""

    def __init__(self, stored: StoredReport, fresh: Json, notices: Iterable[str] = ()) -> None:
        self._stored = stored
        self.notices = list(notices)
        self.differences: list[Difference] = []
        """Causes come before their effects."""
        self._excused_checks: set[str] = set()
        self._other_code = self._other_source = False
        self.checks_differ = False
        for old, new in _manifests(stored.content, fresh):
            self._other_source |= old.get("source", new["source"]) != new["source"]
            self._contracts(old, new)
        self._objects(stored.content, fresh, "")
        self.differences = sorted(dict.fromkeys(self.differences), key=lambda difference: _ORDER.index(difference.kind))
        self.notices = list(dict.fromkeys(self.notices))

    def _differ(self, kind: str, where: str, what: str) -> None:
        self.differences.append(Difference(kind, where, what))

    def _contracts(self, old: Json, new: Json) -> None:
        if old.get("decision_contract_digest") == new["decision_contract_digest"] or new["contract"] is None:
            return
        self._other_code = True
        checks = _rows(old["contract"].get("checks"), "id") if isinstance(old.get("contract"), dict) else None
        if checks is None or not _is_consistent(old, checks):
            what = "the contract, its digest and the enabled checks in the report do not agree with each other"
            self._differ("check code", "decision_contract_digest", what)
            return
        now = {check["id"]: check for check in new["contract"]["checks"]}
        before, after = old["decision_contract_digest"], new["decision_contract_digest"]
        self.notices.append(f"The report's contract digest is {before}; this build's is {after}.")
        for name in {**checks, **now}:
            self._check_terms(name, checks.get(name), now.get(name))

    def _check_terms(self, name: str, old: Json | None, new: Json | None) -> None:
        if old is not None and new is not None:
            changed = [_FINGERPRINTS.get(key, key) for key in new if old.get(key) != new[key]]
            if changed:
                self.checks_differ = True
                self.notices.append(f"Check {name} differs in {' and '.join(changed)}.")
            return
        self.checks_differ = True
        self._excused_checks.add(name)
        if old is None:
            self.notices.append(f"Check {name} was not run for the report.")
        elif old.get("mode") == CheckMode.DIAGNOSTIC:
            self.notices.append(f"Check {name} is not in this build, so its results are not checked.")
        else:  # the decision rests on this gate, and a gate that did not run did not pass
            self._differ("check code", name, "the report has this gate, and this build cannot run it")

    def _objects(self, old: Json, new: Json, where: str) -> None:
        omits_defaults = where.partition(".")[0] in ("policy", "plan")
        for key in {**old, **new}:
            place = f"{where}.{key}".lstrip(".")
            if omits_defaults:
                self._values(key, old.get(key), new.get(key), place)
            elif key in keys.OF_THE_SOURCE and self._other_source:
                self._of_other_source(key, old.get(key), new.get(key))
            elif key not in new:
                self._differ(keys.KINDS.get(key, "figure"), place, "the report has it, and the evidence gives none")
            elif key not in old:
                self._absent(key, new[key], place)
            elif not (key in keys.CODE and self._other_code):
                self._member(key, old[key], new[key], place, where)

    def _absent(self, key: str, new: Any, place: str) -> None:
        is_newer = _general(place) in keys.ADDED or (_general(place) in keys.ADDED_AS_EMPTY and not new)
        if self._stored.has_todays_wording or not is_newer:
            self._differ(keys.KINDS.get(key, "figure"), place, "the report lacks it, and the evidence gives it")
        elif new and key not in keys.WORDING:
            self.notices.append(f"The report has no {_general(place)}, which a later release added.")

    def _of_other_source(self, key: str, old: Any, new: Any) -> None:
        if key == "warnings":
            for warning in (warning for warning in new if not isinstance(old, list) or warning not in old):
                self.notices.append(f"The report lacks this source's warning: {warning}")
        elif old != new:
            self.notices.append(f"The report's {key} are those of another source, and are not checked.")

    def _member(self, key: str, old: Any, new: Any, place: str, parent: str) -> None:
        if key == "problems" and not same_problems(self._stored, new):
            what = f"the report has {_codes(old)}, and the evidence gives {_codes(new)}"
            self._differ("decision", place, what if _codes(old) != _codes(new) else "the report names other tasks")
        elif key in keys.WORDING and not self._stored.has_todays_wording:
            return
        elif key == "source" and self._other_source:
            self.notices.append(
                "The evidence comes from another source than the report's, whose warnings are not checked."
            )
        elif key in keys.PROSE:
            self._prose(old, new, place)
        elif key in keys.ROW_IDS and isinstance(new, list) and (rows := _rows(old, keys.ROW_IDS[key])) is not None:
            fresh = _rows(new, keys.ROW_IDS[key]) or {}
            for name in {**rows, **fresh}:
                self._values(key, rows.get(name), fresh.get(name), f"{place}[{quoted(name)}]")
        elif key in keys.BY_CHECK and not parent and isinstance(old, list):
            self._results(key, _by_check(old), _by_check(new))
        else:
            self._values(key, old, new, place)

    def _results(self, key: str, old: dict[str, list[Any]], new: dict[str, list[Any]]) -> None:
        """A check that only one side has is skipped, unless it fails: leaving it out must not hide that."""
        for name in {**old, **new}:
            before, after = old.get(name, []), new.get(name, [])
            fails = any(isinstance(row, dict) and row.get("status") == CheckStatus.FAIL for row in after)
            if fails or name not in self._excused_checks:
                self._values(key, before, after, f"{key}[{quoted(name)}]")

    def _values(self, key: str, old: Any, new: Any, place: str) -> None:
        if isinstance(old, dict) and isinstance(new, dict) and key != "key":  # a segment's key has the user's names
            self._objects(old, new, place)
        elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
            for index, (before, after) in enumerate(zip(old, new, strict=True)):
                self._values(key, before, after, f"{place}[{index}]" if len(old) > 1 else place)
        elif old != new or isinstance(old, bool) != isinstance(new, bool):
            kind = "check code" if ".contract." in place else keys.KINDS.get(key, "figure")
            self._differ(kind, place, f"the report has {_shown(old)}, and the evidence gives {_shown(new)}")

    def _prose(self, old: Any, new: Any, place: str) -> None:
        """A reader trusts a report's sentences as much as its figures, so they must be those that the evidence gives."""
        if old == new:
            return
        if _same_but_for_file_names(old, new):
            self.notices.append(f"The report's {_general(place)} name other files than those that were read now.")
        elif not _same_form(old, new):
            self._differ("figure", place, f"the report has {_shown(old)}, which is not what any release writes")
        else:
            self._differ("sentence", place, _first_difference(old, new))


def same_problems(stored: StoredReport, fresh: list[Json]) -> bool:
    """Whether the report has the codes of these problems, each for the same tasks, in whatever words."""
    old = stored.rows("problems")
    if old != stored.content.get("problems"):
        return False
    before, now = _tasks_by_code(old), _tasks_by_code(fresh)
    if stored.is_of_first_release and before.keys() == {_NO_CODE}:  # it also stopped at fewer problems
        return bool(now) and before[_NO_CODE] <= set().union(*now.values())
    return before == now


def _tasks_by_code(problems: list[Json]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for problem in problems:
        task_ids = problem.get("task_ids", [])
        tasks = found.setdefault(str(problem.get("code", _NO_CODE)), set())
        tasks.update(map(repr, task_ids if isinstance(task_ids, list) else [task_ids]))
    return found


def _codes(problems: Any) -> str:
    return ", ".join(map(quoted, sorted(_tasks_by_code(objects_in(problems))))) or "none"


def _same_but_for_file_names(old: Any, new: Any) -> bool:
    """A file may be renamed, or its rows may come from a data frame, and still be the same evidence."""
    if not _same_form(old, new):
        return False
    before, after = ([_FILE_NAME.sub("FILE", sentence) for sentence in _sentences(side)] for side in (old, new))
    return before == after and _sentences(old) != _sentences(new)


def _first_difference(old: Any, new: Any) -> str:
    before, after = _sentences(old), _sentences(new)
    added = [sentence for sentence in before if sentence not in after]
    lacking = [sentence for sentence in after if sentence not in before]
    if added and lacking:
        return f"the report says {_cited(added[0])}, and the evidence gives {_cited(lacking[0])}"
    if added:
        return f"the report says {_cited(added[0])}, which the evidence does not give"
    if lacking:
        return f"the report lacks {_cited(lacking[0])}"
    return "the report repeats its sentences, orders them otherwise, or gives them other codes"


def _manifests(stored: Json, fresh: Json) -> Iterator[tuple[Json, Json]]:
    if "manifest" in fresh:
        yield stored["manifest"], fresh["manifest"]
    arms = _rows(stored.get("arms"), "arm_id") or {}
    yield from ((arms[arm["arm_id"]], arm) for arm in fresh.get("arms", ()) if arm["arm_id"] in arms)


def _is_consistent(manifest: Json, checks: dict[str, Json]) -> bool:
    enabled = [f"{name}@{check.get('version')}" for name, check in checks.items()]
    digest = sha256(canonical_json(manifest["contract"])).hexdigest()
    return digest == manifest.get("decision_contract_digest") and manifest.get("enabled_checks", enabled) == enabled


def _rows(rows: Any, key: str) -> dict[str, Json] | None:
    """The rows by their ID, if each has its own."""
    if not isinstance(rows, list):
        return None
    found = {_name(row[key]): row for row in objects_in(rows) if isinstance(row.get(key), str | dict)}
    return found if len(found) == len(rows) else None


def _name(row_id: str | Json) -> str:
    return row_id if isinstance(row_id, str) else json.dumps(row_id, ensure_ascii=False, sort_keys=True)


def _by_check(rows: list[Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for row in rows:
        found.setdefault(str(row.get("id")) if isinstance(row, dict) else "", []).append(row)
    return found


def _same_form(old: Any, new: Any) -> bool:
    """Whether both are a sentence, or both a list of sentences or of problems."""
    if isinstance(old, list) and isinstance(new, list):
        return all(item and type(item) is type(new[0] if new else "") for item in old)
    return isinstance(old, str) and isinstance(new, str)


def _sentences(value: Any) -> list[str]:
    return list(map(_words, value)) if isinstance(value, list) else [_words(value)]


def _words(value: Any) -> str:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key != "code"]
    return " ".join(map(_words, value)) if isinstance(value, list) else str(value)


def _cited(sentence: str) -> str:
    return repr(sentence if len(sentence) <= _LONGEST_CITATION else f"{sentence[:_LONGEST_CITATION]}...")


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"a list of {len(value):,}"
    return "none" if value is None else quoted(value)


def _general(place: str) -> str:
    return re.sub(r"\[.*\]", "[]", place, flags=re.DOTALL)
