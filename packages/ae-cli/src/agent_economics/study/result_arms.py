"""From results, as a caller gives them, to the bundles of a study's arms."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.families.attempts.attempts import ArmResults, sample_seed_of
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.memory import Readable
from ae_adapters.store.results.runs import arm_names
from ae_frontier.deciding.arms import blocking
from ae_frontier.from_results.arm_bundles import arm_bundle
from ae_frontier.planning.frozen_settings import digests_of
from ae_frontier.planning.plan import SettingDigests
from ae_kernel import Baseline, CheckSpec, EvidenceBundle, EvidenceError, Problem, TaskIdentity, evaluate_bundle
from ae_kernel.errors import Gather
from ae_kernel.evidence.bundle import Places, normal_policy, with_assumptions
from ae_kernel.evidence.validation import conform, conform_rates
from ae_kernel.phrases import SHOWN, listed, quoted
from agent_economics.inputs.expecting import RESULTS, expecting
from agent_economics.inputs.kinds import kind_of
from agent_economics.study.arms import Pairs, own_rates, own_sampling, own_setting, read_arms
from agent_economics.study.result_prices import Priced, priced


class ResultsInput(Struct, frozen=True, kw_only=True):
    """Files of results, and the settings that all their arms share."""

    files: Sequence[Readable]
    settings: Mapping[str, Readable]
    """Any of `rates`, `baseline` and `policy`."""
    assume: Mapping[str, float | None]
    options: ReadOptions
    pairs: Pairs = Pairs()

    def arms(self, wanted: Sequence[str]) -> dict[str, ArmResults]:
        """The wanted arms, or all if none is named. Raises `EvidenceError`."""
        with expecting(self.files, RESULTS, self.settings):
            arms = read_arms(self.files, self.options, self.pairs.by)
        for arm in wanted:
            if arm not in arms:
                problem = f"{quoted(arm)} is not an arm"
                fix = f"Name the arms as the results do: {listed(arms, SHOWN)}."
                raise EvidenceError(code="unknown-arm", where="the results", problem=problem, fix=fix)
        return {arm: own for arm, own in arms.items() if not wanted or arm in wanted}

    def places_within(self, folder: Path) -> dict[str, str]:
        """Each arm's path from this folder, if all are evidence folders in it that can serve as they are."""
        runs = [file for file in self.files if isinstance(file, Path) and kind_of(file) == "evidence folder"]
        are_within = len(runs) == len(self.files) and all(folder.resolve() in run.resolve().parents for run in runs)
        if not are_within or self.settings or self.assume or self.pairs != Pairs():
            return {}
        places = (run.resolve().relative_to(folder.resolve()).as_posix() for run in runs)
        return dict(zip(arm_names(runs), places, strict=True))

    def setting_digests(self) -> SettingDigests:
        """The digests of the settings that are given, with the assumptions in the policy. Raises `EvidenceError`."""
        readers: dict[str, Callable[[object, str], Any]] = {
            "policy": lambda document, name: with_assumptions(normal_policy(document, name), self.assume, name),
            "baseline": lambda document, name: conform(document, Baseline, name),
            "rates": conform_rates,
        }
        with expecting((), RESULTS, self.settings):
            read = {
                part: readers[part](read_json(file, self.options), file.name) for part, file in self.settings.items()
            }
        return digests_of(read.get("policy"), read.get("baseline"), read.get("rates"))

    def stated_seed(self) -> int | None:
        """That of the sample in the policy that is given, if any. Raises `EvidenceError`."""
        return sample_seed_of(read_json(self.settings["policy"], self.options)) if "policy" in self.settings else None

    def bundles(
        self, arms: Mapping[str, ArmResults], tasks: Sequence[TaskIdentity], is_sampled: bool
    ) -> dict[str, EvidenceBundle]:
        """Each arm under the settings and the assumptions. Raises `EvidenceError`.

        The runs' sample is kept while they lack labels, and with `is_sampled` also after that.
        """
        documents: dict[str, Any] = {}
        names = {"rates": "a rate card (--rates)"}
        for part, file in self.settings.items():
            documents[part] = read_json(file, self.options)
            names[part] = file.name
        for part in ("baseline", "policy"):
            documents[part] = documents[part] if part in documents else own_setting(arms, part)
        if (sampling := own_sampling(arms, is_sampled)) and isinstance(documents["policy"], dict):
            documents["policy"] = documents["policy"] | {"sampling": documents["policy"].get("sampling") or sampling}
            _require_seed(documents["policy"], sampling["seed"])
        if "rates" not in documents and (runs_card := own_rates(arms)) is not None:
            documents["rates"] = runs_card
        with expecting((), RESULTS, self.settings):
            # A card that cannot be used is refused below, together with the other settings.
            card = (Gather()(conform_rates, documents["rates"], names["rates"]) or {}) if "rates" in documents else None
            found = priced(arms, card)
            _refuse_price_change(found)
            documents.setdefault("rates", found.card)
            arms = {arm: replace(own, warnings=[*own.warnings, *found.notes]) for arm, own in found.arms.items()}
            bundles = {arm: arm_bundle(own, tasks, documents, Places(**names)) for arm, own in arms.items()}
        return {arm: bundle.assuming(**self.assume) for arm, bundle in bundles.items()}


def _require_seed(policy: object, seed: int) -> None:
    if sample_seed_of(policy) != seed:
        fix = "Give them the policy's order, with init --out FOLDER --like the folder that holds it."
        raise EvidenceError(code="sampled-arm", where="the arms", problem="have another seed than --policy", fix=fix)


def _refuse_price_change(found: Priced) -> None:
    """A price cut between two arms' runs would pass for a saving."""
    if found.repriced:
        raise EvidenceError(
            code="arms-not-comparable",
            where="the results",
            problem=f"the list price of {listed(found.repriced)} changed between these attempts",
            fix="Give one price for all arms with --rates.",
        )


def unknowns(
    bundles: Mapping[str, EvidenceBundle], reference: str, checks: Sequence[CheckSpec] | None
) -> list[Problem]:
    """What keeps any arm from a decision. Problems that have the same remedy are given once."""
    found = (blocking(evaluate_bundle(bundle, checks), arm == reference) for arm, bundle in bundles.items())
    by_remedy = {problem.fix: problem for problems in found for problem in problems}
    return list(by_remedy.values())
