"""The option `--bill`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from ae_adapters import ReadOptions
from ae_adapters.reading.spend.bill import Bill
from agent_economics.inputs.files import Table, protect, table_of
from agent_economics.options import path_option

_OF_BILL = "check the export against a provider's cost report, or a table with a date, a cost and perhaps a model"
BillFile = Annotated[Table | None, path_option("FILE", _OF_BILL)]


def bill_of(given: Table | None, options: ReadOptions, outputs: Iterable[Path | None]) -> Bill | None:
    """The bill, if one is given. Raises `UsageError` if it is among the outputs, and `EvidenceError`."""
    if given is None:
        return None
    from ae_adapters.store.bills import read_bill

    file = table_of(given, "bill")
    protect([file], outputs)
    return read_bill(file, options)
