"""`init --like`: give a folder the settings of another, so that the two can be compared."""

from copy import deepcopy
from pathlib import Path

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.store.bundles.import_record import read_record
from ae_adapters.store.bundles.loading import FILE_NAMES, SETTINGS
from ae_adapters.store.workspace.settings_templates import Draft
from ae_kernel import EvidenceError
from agent_economics.traces.workspace.folder import TypedFiles
from agent_economics.traces.workspace.task_unit import DEFAULT

_OF_ONE_RUN = ("name", "accept")


class Model:
    """The folder to follow. Raises `EvidenceError` unless it has a policy and a baseline."""

    def __init__(self, folder: Path, options: ReadOptions) -> None:
        self._rates, self._baseline, self._policy = (Draft(folder / FILE_NAMES[part], options) for part in SETTINGS)
        if self._policy.is_new or self._baseline.is_new:
            problem, fix = "has no policy.json and baseline.json", "Name an evidence folder that init wrote."
            raise EvidenceError(code="missing-file", where=f"--like {folder.name}", problem=problem, fix=fix)
        self._task_unit = read_record(folder, options).task_unit

    def with_task_unit(self, options: ReadOptions) -> ReadOptions:
        """The options with this folder's, unless they name one."""
        is_taken = options.task_unit is None and self._task_unit not in (None, DEFAULT)
        return replace(options, task_unit=self._task_unit) if is_taken else options

    def copy_prices(self, typed: TypedFiles) -> None:
        """Those that the other folder lacks, so that a price of the user's own holds for both."""
        for name, entry in self._rates.content.items():
            if all(price is None for price in typed.rates.section(name).values()):
                typed.rates.content[name] = deepcopy(entry)

    def copy_terms(self, typed: TypedFiles) -> None:
        """The policy and the baseline, in place of the other folder's. That keeps its sample if this one has none."""
        kept = {key: value for key, value in typed.policy.content.items() if key in _OF_ONE_RUN}
        shared = {key: value for key, value in self._policy.content.items() if key not in _OF_ONE_RUN}
        if shared.get("sampling") is None and typed.is_sampled:
            kept["sampling"] = typed.policy.content["sampling"]
        typed.policy.content, typed.baseline.content = deepcopy(shared) | kept, deepcopy(self._baseline.content)
