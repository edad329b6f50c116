"""The terms of a study, as a caller states them or as a confirmation inherits them."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from ae_adapters import ReadOptions
from ae_adapters.store.studies.study_files import plan_file
from ae_frontier.deciding import confirmation
from ae_frontier.planning.plan import Confirms, Plan, Tolerances, read_plan
from ae_kernel.evidence.validation import conform
from agent_economics.errors import UsageError
from agent_economics.options import names, stated
from agent_economics.study.options import SHARE

Subgroups = str | Iterable[str] | Mapping[str, Mapping[str, float | str] | None]
"""Names, or each name with its own `max_breakage_rate` or `max_net_loss_rate`."""

_INHERITED = (*confirmation.TERMS, "confidence_level", "candidate_cost_cap_usd", "sample_seed")


class Terms(Struct, frozen=True, kw_only=True):
    """What a caller says of the plan in `folder`."""

    folder: Path
    fields: Mapping[str, Any]
    """The fields of a `Plan` that are stated."""
    subgroups: Mapping[str, Mapping[str, float]]
    confirms: Path | None
    options: ReadOptions

    def for_new_plan(self) -> dict[str, Any]:
        """The settings of a plan that is to be drafted. Raises `UsageError` if a term is lacking."""
        settings: dict[str, Any] = {"experiment_id": Path(os.path.realpath(self.folder)).name or "study"}
        settings |= self._inherited()
        settings |= self.fields
        overall = Tolerances(**{key: settings.get(key) for key in Tolerances.__struct_fields__})
        if overall.rule is None or "min_cost_reduction_rate" not in settings:
            raise UsageError("give --min-cost-reduction-rate, and --max-breakage-rate, --max-net-loss-rate or both.")
        settings["quality_rule"] = overall.rule
        return settings | self._subgroups(overall)

    def changes_to(self, frozen: Plan) -> list[str]:
        """The stated terms that differ from those of a frozen plan."""
        terms = {**self.fields, **self._subgroups(frozen.tolerances)}
        if self.confirms is not None:
            terms["confirms"] = self._inherited()["confirms"]
        return [key for key, value in terms.items() if value != getattr(frozen, key)]

    def confirms_a_sample(self) -> bool:
        """Whether the plan to confirm is from a sample, as this one then is."""
        return self._inherited().get("sample_seed") is not None

    def _subgroups(self, overall: Tolerances) -> dict[str, Any]:
        groups = {}
        for name, own in sorted(self.subgroups.items()):
            groups[name] = conform(own, Tolerances, "--subgroup") if own else overall
        return {"subgroups": groups} if groups else {}

    def _inherited(self) -> dict[str, Any]:
        """A confirmation starts from the terms of the plan that it confirms."""
        if self.confirms is None:
            return {}
        file = plan_file(self.confirms)
        selecting, digest = read_plan(file, self.options)
        relative = Path(os.path.relpath(os.path.realpath(file), os.path.realpath(self.folder)))
        terms = {key: getattr(selecting, key) for key in _INHERITED}
        return terms | {"confirms": Confirms(plan=relative.as_posix(), plan_digest=digest)}


def subgroups_of(given: Subgroups | None) -> dict[str, dict[str, float]]:
    """Each subgroup's own tolerances, which are empty if it has the plan's. Raises `UsageError`."""
    groups = given if isinstance(given, Mapping) else dict(map(_subgroup, names(given)))
    return {
        name: {key: SHARE(rate, f"--subgroup {key}") for key, rate in stated(**(own or {})).items()}
        for name, own in groups.items()
    }


def _subgroup(text: str) -> tuple[str, dict[str, str]]:
    """A name, which may hold commas, and then any `,max_...=RATE`."""
    name, *pairs = text.split(",max_")
    return name, {f"max_{key}": rate for key, _, rate in (pair.partition("=") for pair in pairs)}
