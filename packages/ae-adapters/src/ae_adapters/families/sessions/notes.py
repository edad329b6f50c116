"""What any session log can lack, and generous estimates of what that may have cost."""

from collections.abc import Sequence

from ae_adapters.reading.notes import Fate, Kind

COMPACTION_USD = 2.0
RESPONSE_USD = 0.5
_USD_PER_MILLION = (5.0, 30.0, 0.5, 6.25, 10.0)
"""About the prices of the dearest common models, in the order of a call's tokens."""
ASSUME = "or assume a cost with unknown_event_cost_usd."

NO_USAGE = Kind(
    code="response-without-usage",
    fate=Fate.GAP,
    meaning="the model responded, and its usage is not recorded",
    fix=f"Give a complete file, {ASSUME}",
)
ABSENT_SUBAGENT = Kind(
    code="absent-subagent",
    fate=Fate.GAP,
    meaning="work was delegated to a subagent whose file is absent",
    fix=f"Give the folder that holds the subagent's file too, {ASSUME}",
)
ABSENT_SESSION = Kind(
    code="absent-session",
    fate=Fate.DOUBT,
    noun="subagent file without its session",
    plural="subagent files without their session",
    meaning="each is a task of its own, and the spend of the session is missing",
    fix="Add the session's file, or leave the subagent's out.",
)
LONE_SUBAGENT = Kind(
    code="lone-subagent",
    fate=Fate.HARMLESS,
    noun="subagent that the program started by itself",
    plural="subagents that the program started by itself",
    meaning="each is a task of its own",
)
UNFINISHED_RESPONSE = Kind(
    code="unfinished-response",
    fate=Fate.LIMIT,
    noun="response that did not finish",
    plural="responses that did not finish",
    meaning="its usage is not recorded, so its cost is left out",
)
COMPACTION = Kind(
    code="unrecorded-compaction",
    fate=Fate.LIMIT,
    noun="compaction",
    meaning="the usage of that request is not recorded, so its cost is left out",
)
REPEATED_RUN = Kind(
    code="repeated-run",
    fate=Fate.HARMLESS,
    noun="run skipped",
    plural="runs skipped",
    meaning="the log of the same session is read in its place",
)
SUBSCRIPTION = Kind(
    code="subscription",
    fate=Fate.HARMLESS,
    noun="session under a subscription",
    plural="sessions under a subscription",
    meaning="the cost is what the tokens would cost at these prices, and not that person's bill",
    fix="To see who needs which seat, gather the logs in a folder for each person, and run usage --by folder --by month.",
)
UNMATCHED_RUN = Kind(
    code="unmatched-run",
    fate=Fate.DOUBT,
    doubt="split-tasks",
    noun="run that names no session",
    plural="runs that name no session",
    meaning="one of the logs may record the same work, which then counts and earns twice",
    fix="Give either the outputs or the logs.",
)


def generous_usd(tokens: Sequence[int] | None) -> float:
    """What these tokens cost at high prices. Readers know no rates."""
    return sum(count * price for count, price in zip(tokens or (), _USD_PER_MILLION, strict=False)) / 1e6
