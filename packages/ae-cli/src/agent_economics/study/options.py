"""The options that several commands take for a study or a comparison."""

from collections.abc import Iterable
from typing import Annotated

from agent_economics.inputs.files import PathName
from agent_economics.inputs.values import FINITE, Number, share, within
from agent_economics.options import Option, path_option, switch

BELOW_ONE = "a number from 0 to below 1, such as 0.05 for 5%"
SHARE = within(share, BELOW_ONE, ge=0, lt=1)
CONFIDENCE = within(share, "a number from 0.8 to below 1, such as 0.95", ge=0.8, lt=1)

_BREAKAGE = "the largest share of tasks that may pass with the reference and fail with a candidate"
_NET = (
    "the largest drop in the share of acceptable tasks, once fixed tasks offset broken ones "
    "(default in a comparison without a plan: 0.05)"
)
_HOURLY = "the price of an hour of work, so that a human_minutes column counts as a cost"
_PAIR_BY = (
    "for evidence folders: the column or attribute that names the task, such as ticket or prompt (default: the ID)"
)

PlanPath = Annotated[PathName, path_option("PLAN", "a plan, or the folder with its manifest.json")]
MaxBreakageRate = Annotated[Number, Option("RATE", _BREAKAGE, SHARE, group="terms")]
MaxNetLossRate = Annotated[Number, Option("RATE", _NET, SHARE, group="terms")]
ConfidenceLevel = Annotated[
    Number, Option("LEVEL", "how sure each bound must be (default: 0.95)", CONFIDENCE, group="terms")
]
HumanHourlyCost = Annotated[Number, Option("USD", _HOURLY, FINITE, group="terms")]
PairBy = Annotated[str | None, Option("ATTRIBUTE", _PAIR_BY, group="pairing")]
PairedOnly = Annotated[bool, switch("leave out, and count, the tasks that some arm lacks", "pairing")]
Drop = Annotated[
    str | Iterable[str] | None, Option("ARM", "leave out a candidate that was stopped. It may repeat", repeats=True)
]
