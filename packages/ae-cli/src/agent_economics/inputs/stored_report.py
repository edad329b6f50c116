"""A report that a user stored, read with no trust in its shape."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from ae_adapters import ReadOptions
from ae_adapters.io.files import read_bytes
from ae_adapters.io.formats.json_text import as_utf8, parse_strict
from ae_adapters.io.memory import Readable
from ae_adapters.store.bundles.json_source import check_version
from ae_adapters.store.bundles.loading import looks_like_json
from ae_kernel import EvidenceError
from ae_render.revision import WORDING_REVISION

Json = dict[str, Any]

DIGESTS = {"contract": "decision_contract_digest", "evidence": "evidence_digest"}
_STUDY_KEYS = ("selected_arm", "plan_digest", "comparisons")
_DECISION_KEYS = ("metrics", "checks")
_GIVE_A_REPORT = "Give the whole JSON report of evaluate --format json, or a frontier.json."


class StoredReport:
    """Raises `EvidenceError` unless the file is a report of `evaluate`, `frontier` or `compare`, or a plan.

    Its content stays plain data, since an edit anywhere in it must be named as a difference, and not refused. `unwrap`
    may take it out of an envelope.
    """

    def __init__(
        self, file: Readable, options: ReadOptions, unwrap: Callable[[object], object] = lambda content: content
    ) -> None:
        self.name = file.name
        self.content = self._read(file, options, unwrap)
        self.is_plan, self.is_study = is_plan(self.content), "arms" in self.content
        if not self.is_plan:
            self._check_keys()

    @property
    def is_comparison(self) -> bool:
        """Whether it comes from `compare`, which has a reference and no plan."""
        has_plan = self.is_plan or self.content.get("plan")
        return self.is_study and not has_plan and bool(self.content.get("reference_arm"))

    @property
    def has_todays_wording(self) -> bool:
        """Whether its sentences can be compared with those of this release."""
        return self.content.get("wording_revision") == WORDING_REVISION

    @property
    def is_of_first_release(self) -> bool:
        """Whether it lacks the keys that each later release writes."""
        return self.content.keys().isdisjoint(("accepted", "wording_revision"))

    @property
    def predates_settled_gates(self) -> bool:
        """Whether it has a sample, and is of the release in which no label beyond one could settle a gate."""
        sample = self.part("sampling")
        return bool(sample) and "settled_gates" not in sample and "wording_revision" not in self.content

    def rows(self, key: str) -> list[Json]:
        """The objects in the list under this key."""
        return objects_in(self.content.get(key))

    def part(self, key: str) -> Json:
        """The object under this key, or an empty one."""
        part = self.content.get(key)
        return part if isinstance(part, dict) else {}

    def _read(self, file: Readable, options: ReadOptions, unwrap: Callable[[object], object]) -> Json:
        if isinstance(file, Path) and os.path.isdir(file):  # noqa: PTH112 (the method raises for a closed folder)
            self._refuse("is a folder", "Name the JSON report first, and then its evidence.")
        data, encoding = read_bytes(file, options.max_input_bytes), options.encoding_of(file, False)
        if not looks_like_json(data, encoding):
            self._refuse("is not a JSON report")
        content: Any = unwrap(parse_strict(bytes(as_utf8(data, encoding, self.name)), self.name))
        if is_plan(content):
            return dict(content)
        has_decision = isinstance(content, dict) and "decision" in content
        if not has_decision or not ("arms" in content or manifests_of(content)):
            self._refuse("is not a report with a decision and a manifest")
        check_version(content.get("schema_version", 1), self.name)
        return dict(content)

    def _check_keys(self) -> None:
        own_keys = _STUDY_KEYS if self.is_study else _DECISION_KEYS
        lacking = [key for manifest in manifests_of(self.content) for key in DIGESTS.values() if key not in manifest]
        lacking += [key for key in own_keys if key not in self.content]
        if lacking:
            problem = f"lacks {lacking[0]}, which every report has"
            raise EvidenceError(code="damaged-input", where=self.name, problem=problem, fix=_GIVE_A_REPORT)

    def _refuse(self, problem: str, fix: str = _GIVE_A_REPORT) -> NoReturn:
        raise EvidenceError(code="wrong-kind", where=self.name, problem=problem, fix=fix)


def manifests_of(report: Json) -> list[Json]:
    """The parts of a report that hold digests: its manifest, or each of its arms."""
    return objects_in(report["arms"] if "arms" in report else [report.get("manifest")])


def objects_in(value: object) -> list[Json]:
    """The objects in a list, and none for any other value."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts_in(value: object) -> tuple[str, ...]:
    """The members of a list as text, and none for any other value."""
    return tuple(map(str, value)) if isinstance(value, list) else ()


def text_in(value: object) -> str | None:
    """The value as text, unless it is null."""
    return None if value is None else str(value)


def is_plan(content: object) -> bool:
    """Whether this is what a plan's file holds."""
    return isinstance(content, dict) and "decision" not in content and {"arms", "task_manifest"} <= content.keys()


def is_envelope(content: object) -> bool:
    """Whether this is what `sign` writes."""
    return (
        isinstance(content, dict) and "decision" not in content and not {"payload", "payloadType"}.isdisjoint(content)
    )
