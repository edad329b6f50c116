"""What a path holds, by a look at the start of a file."""

import os
import re
from pathlib import Path

from ae_adapters.io.files import read_head
from ae_adapters.store import results
from ae_adapters.store.bundles.loading import holds_evidence
from ae_adapters.store.studies.study_files import PLAN_NAME
from ae_kernel.errors import Gather

_PLAN = re.compile(rb'"(?:reference_arm|task_manifest_digest|experiment_id)"\s*:')
_REPORT = re.compile(rb'"renderer"\s*:\s*"renderer\.')
_BUNDLE = re.compile(rb'"(?:events|outcomes|rates|provenance)"\s*:')


def kind_of(path: Path) -> str | None:
    """`evidence folder`, `bundle`, `plan` or `results`, by a look at the start of a file."""
    if os.path.isdir(path):  # noqa: PTH112 (the method raises for a folder that may not be read)
        if kind_of(path / PLAN_NAME) == "plan":
            return "plan"
        return "evidence folder" if holds_evidence(path) else None
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    if results.recognises(path):
        return "results"
    head = Gather()(read_head, path, 1 << 16) or b""
    if ".json" not in path.name.lower() or _REPORT.search(head[:200]):
        return None
    if _PLAN.search(head) and b'"arms"' in head:
        return "plan"
    return "bundle" if _BUNDLE.search(head) else None
