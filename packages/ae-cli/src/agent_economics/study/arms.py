"""The arms of a comparison, from results or from each run's own evidence."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import asdict, replace

from ae_adapters import ReadOptions
from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.families.attempts.spellings import spelt_alike
from ae_adapters.io.memory import Readable
from ae_adapters.store import results
from ae_adapters.store.exports import read_rates
from ae_adapters.store.results.runs import arm_names, read_run, split_by, under_ids_of
from ae_frontier.deciding.arm_sample import OWN_ID
from ae_frontier.from_results.arm_bundles import shared_seed
from ae_frontier.from_results.partners import paired_only, unpaired_problem, without_partner
from ae_kernel import EvidenceError, ModelRate, Sampling
from ae_kernel.costing.rates import flat_prices, is_list_price, with_blanks_filled
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import Answers, RateCard
from ae_kernel.evidence.validation import conform, conform_rates, normal_id
from ae_kernel.phrases import listed, quoted
from agent_economics.inputs.kinds import kind_of

GROUP = "group"


class Pairs(Struct, frozen=True, kw_only=True):
    """How the tasks of the arms find their partners."""

    by: str | None = None
    only: bool = False


class Split(Struct, frozen=True, kw_only=True):
    """For groups that share no task: what tells them apart in one folder, and in what they should be alike."""

    arm_by: str | None = None
    by: tuple[str, ...] = ()


def is_run(file: Readable) -> bool:
    """Whether this is one run's evidence folder or bundle."""
    return isinstance(file, Path) and kind_of(file) in ("evidence folder", "bundle") and not results.recognises(file)


def read_arms(files: Sequence[Readable], options: ReadOptions, pair_by: str | None) -> dict[str, ArmResults]:
    """The arms, in order of name. Raises `EvidenceError` with all problems."""
    runs = [file for file in files if isinstance(file, Path) and is_run(file)]
    tables = [file for file in files if file not in runs]
    if pair_by is not None and not runs:
        fix = "Leave it out. Results pair by their task_id."
        raise EvidenceError(
            code="flag-does-not-apply", where="--pair-by", problem="is for evidence folders and bundles", fix=fix
        )
    gather = Gather()
    arms = (gather(results.read_results, tables, options) or {}) if tables or not runs else {}
    for path, arm in zip(runs, arm_names(runs), strict=True):
        if arm in arms:
            fix = "Give each run once, in a folder of its own name."
            raise EvidenceError(
                code="ambiguous-input", where=path.name, problem=f"is a second arm named {quoted(arm)}", fix=fix
            )
        arms[arm] = gather(read_run, path, arm, options, pair_by) or ArmResults(source_id="", attempts=[])
    if gather.problems:
        raise EvidenceError(gather.problems)
    return dict(sorted(zip(arms, spelt_alike(list(arms.values())), strict=True)))


def paired(
    arms: dict[str, ArmResults], files: Sequence[Readable], pairs: Pairs
) -> tuple[dict[str, ArmResults], list[str]]:
    """The arms, and the tasks that were left out of them on request. Raises `EvidenceError`."""
    if not pairs.only and not any(map(is_run, files)):
        return arms, []  # what a table lacks is found when it is lined up
    unpaired = without_partner(arms)
    if unpaired and not pairs.only:
        raise EvidenceError([unpaired_problem(unpaired)])
    return paired_only(arms, unpaired) if unpaired else arms, unpaired


def in_candidates_order(arms: dict[str, ArmResults], reference: str, pairs: Pairs) -> dict[str, ArmResults]:
    """Samples that pair by an attribute take the IDs and the seed of the one candidate. Raises `EvidenceError`."""
    if pairs.by is None or reference not in arms or not any(own.lacks_labels for own in arms.values()):
        return arms
    candidates = [own for arm, own in arms.items() if arm != reference]
    if len(candidates) != 1 or candidates[0].sample_seed is None:
        fix = (
            "Give one sampled candidate, or give a task the same ID in every run, with init --task-unit attribute:KEY."
        )
        problem = "follows the sample of one candidate, since each run has an order of its own"
        raise EvidenceError(code="flag-does-not-apply", where="--pair-by", problem=problem, fix=fix)
    sampling = {"sampling": candidates[0].settings["policy"]["sampling"]}
    arms = {arm: under_ids_of(candidates[0], own) for arm, own in arms.items()}
    own = arms[reference]
    policy = {"policy": own.settings.get("policy", {}) | sampling}
    own_ids = {attempt.identity.task_id: attempt.own_id for attempt in own.attempts if attempt.own_id}
    return arms | {reference: replace(own, settings=own.settings | policy, attributes={OWN_ID: own_ids})}


def read_groups(files: Sequence[Readable], options: ReadOptions, split: Split) -> dict[str, ArmResults]:
    """The arms of an A/B split. Raises `EvidenceError`."""
    named = [split.arm_by, *split.by] if split.arm_by else split.by
    of_runs = tuple(named) if all(map(is_run, files)) else ()
    if (split.arm_by and (len(files) > 1 or not of_runs)) or (not of_runs and set(split.by) - {GROUP}):
        fix = f"Give --arm-by one evidence folder. In a table, name the arms in its column arm, and give --by {GROUP}."
        problem = "name the attributes of evidence folders"
        raise EvidenceError(code="flag-does-not-apply", where="--arm-by and --by", problem=problem, fix=fix)
    arms = read_arms(files, replace(options, attributes=of_runs), None)
    return split_by(next(iter(arms.values())), split.arm_by) if split.arm_by else arms


def values_of(arms: Mapping[str, ArmResults], name: str) -> dict[str, list[str | None]]:
    """Each arm's value of an attribute for each of its tasks. A table has only its groups."""
    return {
        arm: [
            own.attributes[name].get(attempt.own_id) if name in own.attributes else ", ".join(attempt.identity.groups)
            for attempt in own.attempts
        ]
        for arm, own in arms.items()
    }


def own_sampling(arms: Mapping[str, ArmResults], is_sampled: bool) -> dict[str, Any] | None:
    """The terms of the runs' sample, with the highest of their ceilings, if a study must follow it. Raises `EvidenceError`."""
    if shared_seed(arms, is_sampled) is None:
        return None
    stated = (own.settings["policy"]["sampling"] for own in arms.values() if own.sample_seed is not None)
    terms = [asdict(conform(own, Sampling, "the runs' sampling")) for own in stated]
    return {key: max(own[key] for own in terms) for key in terms[0]}


def card_of(given: Readable | None, arms: Mapping[str, ArmResults], options: ReadOptions) -> RateCard | None:
    """The card that is given, or else that of the runs, if they have one. Raises `EvidenceError`."""
    if given is not None:
        return read_rates(given, options)
    own = own_rates(arms)
    return None if own is None else conform_rates(own, "the runs' rates")


def own_rates(arms: Mapping[str, ArmResults]) -> dict[str, Any] | None:
    """One card with the prices of all runs, if any has a card. Raises `EvidenceError` if two differ on a price."""
    cards = {arm: own.settings["rates"] for arm, own in arms.items() if "rates" in own.settings}
    merged: dict[str, Any] = {}
    for name in dict.fromkeys(name for card in cards.values() for name in card):
        if entries := [card[name] for card in cards.values() if _has_a_price(card.get(name, {}))]:
            merged[name] = _one_entry(name, entries)
    return merged if cards else None


def _one_entry(name: str, entries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Each run has the prices of the units that it used. A study has one price for all calls, so only the latest stay."""
    if all(entry == entries[0] and "listed" not in entry for entry in entries):
        return entries[0]
    rates = [conform_rates({name: entry}, "the runs' rates")[normal_id(name)] for entry in entries]
    models = [rate for rate in rates if isinstance(rate, ModelRate)]
    if not models:
        raise _differing([name], "--rates")
    filled = [with_blanks_filled(rate, reduce(with_blanks_filled, models)) for rate in models]
    if any(flat_prices(rate) != flat_prices(filled[0]) for rate in filled):
        raise _differing([name], "--rates")
    prices: dict[str, Any] = to_builtins(replace(filled[0], listed=()))
    return prices | ({"listed": [prices]} if all(map(is_list_price, models)) else {})


def own_terms(arms: Mapping[str, ArmResults], given: Mapping[str, float | None]) -> dict[str, Any]:
    """The hourly cost and the assumptions of the runs' policies, apart from those `given`. Raises `EvidenceError`."""
    stated = {arm: dict(_terms(own.settings.get("policy"), given)) for arm, own in arms.items()}
    return _agreed(stated, "--assume or --human-hourly-cost-usd")


def own_answers(arms: Mapping[str, ArmResults]) -> Answers | None:
    """The answers of the runs' policies, if all have some and agree on the time by hand. They cost a handover."""
    policies = [own.settings.get("policy") for own in arms.values()]
    stated = [policy.get("answers") if isinstance(policy, dict) else None for policy in policies]
    answers = [Gather()(conform, own, Answers, "answers") for own in stated]
    return answers[0] if len({own and own.minutes_by_hand for own in answers}) == 1 else None


def own_setting(arms: Mapping[str, ArmResults], part: str) -> dict[str, Any]:
    """The `policy` or the `baseline` that all runs have. Raises `EvidenceError` if they lack it or differ."""
    documents = [own.settings.get(part) for own in arms.values()]
    left_out = ("sampling", "name") if part == "policy" else ()
    alike = [
        {key: value for key, value in document.items() if key not in left_out}
        for document in documents
        if isinstance(document, dict)
    ]
    if len(alike) < len(documents) or any(document != alike[0] for document in alike):
        problem = f"do not all have the same {part}"
        raise EvidenceError(
            code="arms-not-comparable", where="the arms", problem=problem, fix=f"Give one for all with --{part}."
        )
    return alike[0]


def _has_a_price(rate: Mapping[str, object]) -> bool:
    return any(price is not None for price in rate.values())


def _terms(policy: Any, given: Mapping[str, float | None]) -> Iterator[tuple[str, Any]]:
    if isinstance(policy, dict):
        assume = policy.get("assume")
        stated = {
            "human_hourly_cost_usd": policy.get("human_hourly_cost_usd"),
            **(assume if isinstance(assume, dict) else {}),
        }
        yield from ((key, value) for key, value in stated.items() if value is not None and key not in given)


def _agreed(by_arm: Mapping[str, Mapping[str, Any]], flag: str) -> dict[str, Any]:
    merged = {key: value for own in by_arm.values() for key, value in own.items()}
    differing = [key for key, value in merged.items() if any(own.get(key, value) != value for own in by_arm.values())]
    if differing:
        raise _differing(differing, flag)
    return merged


def _differing(keys: Sequence[str], flag: str) -> EvidenceError:
    fix = f"A saving must not come from other settings. Give one for all with {flag}."
    return EvidenceError(code="arms-not-comparable", where="the arms", problem=f"differ on {listed(keys)}", fix=fix)
