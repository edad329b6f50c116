"""`imports.json`: where a folder's labels came from, and what those imports left unsettled. It is outside the digest."""

from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ae_adapters.io.folders import exists
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.options import ReadOptions
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import Count, LabelSource, Sha256
from ae_kernel.phrases import quoted

RECORD_NAME = "imports.json"


class Entry(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One file, imported by one rule."""

    file: str
    sha256: Sha256
    rule: str
    labels: Count
    """How many of `task_ids` have a label. The others are pending."""
    only_verdicts: bool = False
    conditions_met: tuple[str, ...] = ()
    """Those that some row met, which shows that they are spelt rightly."""
    task_ids: tuple[str, ...] = ()
    """The tasks whose outcome it gave, and no later import did."""


class Unsettled(Struct, frozen=True):
    """A column of losses that was not copied, or a score against which labels were kept."""

    code: Literal["ignored-losses", "label-conflict"]
    file: str
    name: str
    task_ids: tuple[str, ...]
    field: str = "acceptable"
    """Where its values belong."""

    def doubt(self) -> Problem:
        """As a report tells it."""
        name = quoted(self.name)
        if self.code == "label-conflict":
            problem = f"the score {name} disagrees with the label that the folder keeps for {{tasks}}"
            fix = "To take the scores, run init with --evaluation again, and add --overwrite."
        else:
            problem = f"the column {name} was not copied, but holds numbers other than 0 for {{tasks}}"
            fix = (
                f"Run label again with --column {quoted(f'{self.field}={self.name}')}. If the agent did not cause them, "
                f"or another column counts them, run it with --ignore-column {name}."
            )
        return about_tasks(self.task_ids, self.file, problem, fix, code=self.code)


class ImportRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The content of the file."""

    task_unit: str | None = None
    """What `init` took for a task. It is `default` without the flag, and `None` if it is not known."""
    imports: tuple[Entry, ...]
    unsettled: tuple[Unsettled, ...] = ()

    def label_sources(self) -> list[LabelSource]:
        """The imports that still account for a label."""
        return [
            LabelSource(file=entry.file, sha256=entry.sha256, rule=entry.rule, labels=entry.labels)
            for entry in self.imports
            if entry.labels
        ]

    def content(self) -> bytes:
        """The file's bytes."""
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_record(folder: Path, options: ReadOptions) -> ImportRecord:
    """The folder's record, which is empty if it has none. Raises `EvidenceError` if it is damaged."""
    path = folder / RECORD_NAME
    if not exists(path):
        return ImportRecord(imports=())
    try:
        return msgspec.convert(read_json(path, options), ImportRecord)
    except msgspec.ValidationError as error:
        problem = f"is not the record that init and label write ({error})"
        fix = "Restore it, or move it away and import the labels again."
        raise EvidenceError(code="wrong-kind", where=RECORD_NAME, problem=problem, fix=fix) from None
