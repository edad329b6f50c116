"""Whether the bill agrees with the export."""

from ae_adapters.reading.spend.bill import Billed
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import SHOWN, listed
from ae_render.outline import Section, Table, the_rest
from ae_render.primitives.money import alike

_CENT = 0.01


def verdict(bill: Billed) -> str:
    """One sentence, for the opening lines."""
    if bill.is_higher or bill.is_lower:
        return (
            f"The bill is {usd(abs(bill.difference_usd))} {'higher' if bill.is_higher else 'lower'} than the records."
        )
    return "The bill agrees with the records, to within 5%."


def findings(bill: Billed) -> list[str]:
    """For any reader."""
    days = f"On {bill.first_day}" if bill.first_day == bill.last_day else f"From {bill.first_day} to {bill.last_day}"
    lines = [f"{days}, the bill comes to {usd(bill.billed_usd)} and the records to {usd(bill.counted_usd)}."]
    if bill.is_higher:
        lines.append("The records may lack calls, the prices may be too low, or the bill may cover other work.")
    if bill.is_lower:
        lines.append("You may have a discount or a subscription, or some calls may be on another bill.")
    if bill.not_compared_usd:
        models = f", such as those of {listed(bill.other_models, 2)}" * bool(bill.other_models)
        lines.append(f"Another {usd(bill.not_compared_usd)} is for calls that the bill does not cover{models}.")
    if bill.credits_usd:
        lines.append(f"Credits of {usd(bill.credits_usd)} are left out of the bill.")
    return lines


def differences(bill: Billed) -> Section:
    """The largest first. Bills are rounded to cents, so less is none."""
    rows = sorted(
        (row for row in bill.rows if abs(row.difference_usd) >= _CENT), key=lambda row: -abs(row.difference_usd)
    )
    show = alike(amount for row in rows[:SHOWN] for amount in (row.billed_usd, row.counted_usd))
    cells = [
        [str(row.day), row.model or "", show(row.billed_usd), show(row.counted_usd), show(row.difference_usd)]
        for row in rows[:SHOWN]
    ]
    days = Table(("Day (UTC)", "Model", "Billed", "Counted", "Difference"), cells, "llrrr")
    return Section("bill-days", "Where the bill differs", [days, the_rest(len(rows) - SHOWN, "row")])
