"""The policy, baseline and rates that a plan freezes, so that no limit is chosen once the results are known."""

from collections.abc import Iterator

from msgspec.structs import replace

from ae_adapters.store.studies.task_manifest import document_digest
from ae_frontier.planning.plan import Plan, SettingDigests
from ae_kernel import Baseline, Policy, Problem
from ae_kernel.evidence.digest import without_defaults
from ae_kernel.evidence.records import RateCard
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import quoted


def shared_terms(policy: Policy) -> Policy:
    """Without the doubts that it accepts and a sample's ceilings, which come with one arm's evidence."""
    sampling = policy.sampling and replace(policy.sampling, max_outcome_cost_usd=0, max_business_value_usd=0)
    return replace(policy, accept=(), sampling=sampling)


def digests_of(policy: Policy | None, baseline: Baseline | None, rates: RateCard | None) -> SettingDigests:
    """The digest of each that is given."""
    settings = {
        "policy": policy and shared_terms(policy),
        "baseline": baseline and replace(baseline, name=normal_id(baseline.name)),
        "rates": rates,
    }
    given = {name: without_defaults(setting) for name, setting in settings.items() if setting is not None}
    return SettingDigests(**{name: document_digest(setting) for name, setting in given.items()})


def departures(plan: Plan, arm: str, own: SettingDigests) -> Iterator[Problem]:
    """Each setting of the arm that is not the frozen one."""
    for name in SettingDigests.__struct_fields__:
        frozen = getattr(plan.setting_digests, name, None)
        if frozen is not None and frozen.lower() != getattr(own, name):
            assumptions = ", and with no other --assume" if name == "policy" else ""
            yield Problem(
                code="frozen-file-changed",
                where=f"arm {quoted(arm)}",
                problem=f"its {name} is not the one that the plan froze",
                fix=f"Write the arm again with the file that plan was given as --{name}{assumptions}.",
            )
