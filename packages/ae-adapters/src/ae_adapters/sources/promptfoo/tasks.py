"""Which task and trial each row of promptfoo's output is. Its own indexes pair with no other file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import gcd
from typing import Any

from ae_adapters.families.attempts.inputs import distinct_digests, groups_of, value_digest
from ae_adapters.families.attempts.parts import UNVERSIONED, trial_id
from ae_adapters.sources.promptfoo.rows import Case, Row
from ae_kernel import TaskIdentity
from ae_kernel.evidence.validation import normal_id

_ID_KEYS = ("task_id", "case_id", "test_id", "id")
_SET_AT_RUN_TIME = ("__", "_conversation", "_promptfoo", "sessionId")

Test = tuple[str, ...]
"""The digests of a test's variables and of its further details."""


def identities_of(columns: Sequence[Sequence[Row]]) -> list[list[TaskIdentity]]:
    """The identity of every row of one file, where a column is one arm's rows in the order of the tests."""
    # Hooks and providers may write to a test while it runs, so one row speaks for all repeats of a group.
    first = {row.repeat_group_id: row for rows in reversed(columns) for row in reversed(rows)}
    tests = [[_test(first[row.repeat_group_id] if row.repeat_group_id else row) for row in rows] for rows in columns]
    metadata = {
        test: (row.test_case and row.test_case.metadata) or {}
        for rows, found in zip(columns, tests, strict=True)
        for row, test in zip(rows, found, strict=True)
    }
    digests = distinct_digests({test: test for test in metadata})
    names = _own_names(metadata) or {test: f"test-{digest[:12]}" for test, digest in digests.items()}
    return [
        [
            TaskIdentity(
                task_id=trial_id(names[test] + f"-copy-{copy}" * bool(copy), trial),
                input_digest=digests[test],
                rubric_version=UNVERSIONED,
                trial=trial,
                groups=groups_of(metadata[test], names[test]),
            )
            for test, (copy, trial) in zip(found, _numbered(rows, found), strict=True)
        ]
        for rows, found in zip(columns, tests, strict=True)
    ]


def _test(row: Row) -> Test:
    case = row.test_case or Case()
    variables = _given(row.vars if case.vars is None else case.vars)
    text = next(iter(variables.values())) if len(variables) == 1 else variables
    return tuple(map(value_digest, (text, [variables, case.assertions], [_given(case.metadata), case.description])))


def _given(values: Mapping[str, Any] | None) -> dict[str, Any]:
    return {key: value for key, value in (values or {}).items() if not key.startswith(_SET_AT_RUN_TIME)}


def _own_names(metadata: Mapping[Test, Mapping[str, Any]]) -> dict[Test, str] | None:
    """The IDs in the tests' metadata, if one key gives each test its own."""
    for key in _ID_KEYS:
        values = {test: found.get(key) for test, found in metadata.items()}
        names = {test: normal_id(str(value)) for test, value in values.items() if isinstance(value, str | int)}
        if len(set(names.values()) - {""}) == len(metadata):
            return names
    return None


def _numbered(rows: Sequence[Row], tests: Sequence[Test]) -> list[tuple[int, int | None]]:
    """For each row, which copy of its test it is, and which trial.

    Without `repeatIndex`, `--repeat N` shows only in that every test appears N times in a row.
    """
    indexed = any(row.repeat_index for row in rows)
    repeats = 1 if indexed else gcd(*Counter(tests).values())
    seen: Counter[tuple[Test, int]] = Counter()
    numbered: list[tuple[int, int | None]] = []
    for row, test in zip(rows, tests, strict=True):
        index = row.repeat_index or 0
        copy, trial = divmod(seen[test, index], repeats)
        seen[test, index] += 1
        numbered.append((copy, index if indexed else trial if repeats > 1 else None))
    return numbered
