"""Read a bill: the cost report of OpenAI, Anthropic or OpenRouter, or any table with a date and a cost."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC
from typing import Any, NamedTuple

from msgspec.structs import replace

from ae_adapters.io.files import is_workbook, opening_text, read_bytes
from ae_adapters.io.formats import totals
from ae_adapters.io.formats.cells import CellError, bare
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.json_text import as_utf8, parse_strict
from ae_adapters.io.formats.json_values import values_in
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.formats.times import Times
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.spend.bill import Bill, Charge
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.period import day_of
from ae_kernel.phrases import listed, quoted

_CURRENCIES = ("EUR", "GBP", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "CHF", "SEK", "NOK", "DKK", "PLN", "BRL", "KRW")
_FOREIGN = re.compile(
    rf"[€£¥₹₩]|(?<![a-z])(?:{'|'.join(_CURRENCIES)}|(?:CA?|AU?|NZ|R|HK|MX)\$)(?![a-z])", re.IGNORECASE
)
_COSTS = ("cost", "amount", "spend", "total", "total_cost", "cost_total")
_DATES = ("day", "date_utc", "usage_date", "usage_date_utc", "start_time", "created_at", "timestamp")
_OWN_KEY = "byok_usage_inference"
"""What OpenRouter's calls cost on the user's own key for another provider."""
_LAYOUT = Layout(
    fields=dict.fromkeys(("date", "cost_usd", "model", "currency", _OWN_KEY), "text"),
    required=("date", "cost_usd"),
    aliases={
        **dict.fromkeys(_DATES, "date"),
        **{f"{name} {unit}": "cost_usd" for name in _COSTS for unit in ("", "USD", *_CURRENCIES)},
        **dict.fromkeys(("model_name", "model_permaslug", "line_item"), "model"),
        **{"amount_value": "cost_usd", "amount_currency": "currency"},
    },
    is_foreign=True,
)
_COLUMNS = "Give a provider's cost report, or a table with the columns date, cost_usd and perhaps model."
_CREDIT = re.compile(r"\s*(?:(?P<sign>(?:US)?\$?\s*)[-\u2212](?P<after>.*\d.*)|\((?P<inside>.*)\)\s*)")


class _Line(NamedTuple):
    """A charge as the bill spells it."""

    where: str
    date: str
    cost: str
    model: str = ""
    currency: str = ""
    unit_usd: float = 1.0
    maker: str = ""


def read_bill(file: Readable, options: ReadOptions) -> Bill:
    """Raises `EvidenceError`."""
    data = read_bytes(file, options.max_input_bytes)
    encoding = options.encoding_of(file, True)
    if not is_workbook(data) and re.match(r"\s*(?:\{|\[\s*[{\]])", opening_text(data[:4096], encoding)):
        lines, delimiter = list(_of_json(bytes(as_utf8(data, encoding, file.name)), file.name)), ","
    else:
        sheet = _sheet(data, file, encoding)
        lines, delimiter = list(_of_sheet(sheet)), sheet.delimiter
    if not lines:
        raise EvidenceError(code="empty-input", where=file.name, problem="holds no charge", fix=_COLUMNS)
    _refuse_other_currencies(lines)
    makers = {line.maker for line in lines}
    return Bill(file.name, _charges(lines, delimiter), makers.pop() if len(makers) == 1 else "")


def _sheet(data: bytes, file: Readable, encoding: str | None) -> Sheet:
    try:
        return Sheet(data, file.name, _LAYOUT, encoding, in_memory=isinstance(file, MemoryFile))
    except EvidenceError as error:
        problems = [replace(own, fix=_COLUMNS) if own.code == "missing-column" else own for own in error.problems]
        raise EvidenceError(problems) from None


def _of_sheet(sheet: Sheet) -> Iterator[_Line]:
    title = sheet.header[sheet.columns["cost_usd"]]
    for where, row in sheet.typed_rows():
        is_total = totals.is_label(row["date"]) or (not row["date"].strip() and totals.is_label(row.get("model", "")))
        if not is_total:
            yield from _of_row(where, row, title)


def _of_row(where: str, row: Mapping[str, str], cost_title: str) -> Iterator[_Line]:
    named = _FOREIGN.search(cost_title)
    currency = named[0] if named else "" if "usd" in cost_title.lower() else row.get("currency", "")
    is_openai = bare(cost_title) == "amountvalue"  # which has a blank row for a day without spend
    cost = row["cost_usd"].strip() or "0" * is_openai
    model = row.get("model", "").partition(",")[0].strip(" -")  # a line item is such as `gpt-5, cached input`
    line = _Line(where, row["date"], cost, model, currency, maker="openai" * is_openai)
    yield line
    if row.get(_OWN_KEY):
        yield line._replace(cost=row[_OWN_KEY])


def _of_json(data: bytes, name: str) -> Iterator[_Line]:
    """One page of a report, several in a row, or their records alone."""
    values = list(values_in(io.BytesIO(data)))
    if not all(is_whole for _, is_whole in values):
        parse_strict(data, name)  # which names the line and the cause
    pages = [parse_strict(text, name) for text, _ in values]
    records = [
        record
        for page in pages
        for record in _listed(page.get("data", [page]) if isinstance(page, dict) else page, name)
    ]
    for number, record in enumerate(records, 1):
        where = f"{name}, record {number}"
        if "results" in record:
            yield from _of_bucket(where, record)
        else:
            yield from _of_record(where, record)


def _of_bucket(where: str, bucket: Mapping[str, Any]) -> Iterator[_Line]:
    """Anthropic gives an amount as text in cents, and OpenAI as an object in dollars."""
    is_anthropic = "starting_at" in bucket
    start = _text(bucket.get("starting_at" if is_anthropic else "start_time"))
    day = _Line(where, start, "0", maker="anthropic" if is_anthropic else "openai")
    yield day
    for result in _listed(bucket["results"], where):
        amount = result.get("amount")
        if is_anthropic and amount is not None:
            model, currency = _text(result.get("model")), _text(result.get("currency"))
            yield day._replace(cost=_text(amount), model=model, currency=currency, unit_usd=0.01)
        elif isinstance(amount, dict):
            model, currency = _text(result.get("line_item")).partition(",")[0], _text(amount.get("currency"))
            yield day._replace(cost=_text(amount.get("value")), model=model, currency=currency)
        else:
            problem = "has a result without an amount, as a report of tokens does"
            raise EvidenceError(code="wrong-kind", where=where, problem=problem, fix=_COLUMNS)


def _of_record(where: str, record: Mapping[str, Any]) -> Iterator[_Line]:
    """A row of a table, or of OpenRouter's activity, which calls its cost `usage`."""
    spellings = _LAYOUT.spellings() | ({"usage": "cost_usd"} if "model_permaslug" in record else {})
    own_names_last = sorted(record, key=lambda key: bare(key) in map(bare, _LAYOUT.fields))
    keys = {spellings[bare(key)]: key for key in own_names_last if bare(key) in spellings}
    if missing := [field for field in _LAYOUT.required if field not in keys]:
        problem = f"has no {' and no '.join(missing)} among {listed(list(record), 20)}"
        raise EvidenceError(code="missing-key", where=where, problem=problem, fix=_COLUMNS)
    yield from _of_row(where, {field: _text(record[key]) for field, key in keys.items()}, keys["cost_usd"])


def _listed(records: object, where: str) -> list[dict[str, Any]]:
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise EvidenceError(code="wrong-kind", where=where, problem="holds no list of charges", fix=_COLUMNS)
    return records


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _refuse_other_currencies(lines: Sequence[_Line]) -> None:
    for line in lines:
        sign = _FOREIGN.search(line.cost)
        currency = sign[0] if sign else line.currency.strip().upper()
        if currency not in ("", "USD", "$", "US$"):
            problem = f"is in the currency {quoted(currency)}, and all costs here are in US dollars"
            fix = "Convert the amounts at the rate of your invoice, and put them in a column named cost_usd."
            raise EvidenceError(code="other-currency", where=line.where, problem=problem, fix=fix)


def _charges(lines: Sequence[_Line], delimiter: str) -> list[Charge]:
    times = Times(lambda: (line.date for line in lines))
    numbers = Numbers(delimiter, lambda: (_unsigned(line.cost) for line in lines))
    charges, problems = [], []
    for line in lines:
        size = _unsigned(line.cost)
        try:
            time, amount = times.read(line.date), numbers.amount(size)
        except CellError as error:
            problems.append(Problem(code="bad-value", where=line.where, problem=error.problem, fix=error.fix))
            continue
        if time is None or amount is None:
            problem = f"has no {'cost' if time else 'date'}"
            problems.append(
                Problem(code="bad-value", where=line.where, problem=problem, fix="Fill it in, or delete the row.")
            )
        else:
            sign = 1 if size == line.cost else -1
            charges.append(Charge(day_of(time, UTC) or time.date(), line.model, sign * amount * line.unit_usd))
    if problems:
        raise EvidenceError(problems)
    return charges


def _unsigned(cost: str) -> str:
    """A credit has a minus sign, or stands in brackets."""
    credit = _CREDIT.fullmatch(cost)
    return "".join(credit.groups("")) if credit else cost
