"""An export beside the provider's bill. The bills are synthetic, in the shapes that the providers describe."""

import json

import pytest

import agent_economics as ae
from builders import write_json
from claude_code_builders import prompt, reply, session, usage

CLAUDE, GPT = "claude-sonnet-4-5-20250929", "gpt-5"
PRICES = {"input_per_million_usd": 10, "output_per_million_usd": 0}
RATES = {CLAUDE: PRICES, GPT: PRICES}
ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.8}
SECOND = 1_772_409_600  # 2 March 2026
OPENAI = {
    "start_time": SECOND,
    "results": [
        {"amount": {"value": 1.5, "currency": "usd"}, "line_item": "gpt-5-2025-08-07, input"},
        {"amount": {"value": 2, "currency": "usd"}, "line_item": "gpt-5-2025-08-07, output"},
    ],
}
ANTHROPIC = {
    "starting_at": "2026-03-02T00:00:00Z",
    "results": [{"amount": "350.0", "currency": "USD", "model": CLAUDE}],
}
OPENROUTER = {"date": "2026-03-02", "model": "openai/gpt-5", "model_permaslug": "openai/gpt-5-2025-08-07"}


def export(folder, *models):
    """For each model, one task of $1 on 2 March."""
    turns = [(prompt(f"p{n}"), reply(n, used=usage(100_000), model=model)) for n, model in enumerate(models)]
    return session(folder, *(record for turn in turns for record in turn))


def beside(tmp_path, bill, *models, **options):
    path = tmp_path / "bill"
    path.write_text(bill if isinstance(bill, str) else json.dumps(bill), encoding="utf-8")
    return ae.usage(export(tmp_path / "logs", *models), rates=RATES, bill=path, **options)


@pytest.mark.parametrize(
    ("bill", "model"),
    [
        ({"object": "page", "data": [OPENAI], "has_more": False}, GPT),
        ([{"data": [{"start_time": SECOND - 86_400, "results": []}]}, {"data": [OPENAI]}], GPT),
        ({"data": [ANTHROPIC], "has_more": False}, CLAUDE),
        ({"data": [OPENROUTER | {"usage": 0.5, "byok_usage_inference": 3}]}, GPT),
        ("usage_date_utc,model,cost_usd,list_price_usd\n2026-03-02,Claude Sonnet 4.5,3.50,4\n", CLAUDE),
        (f'start_time,amount_value,amount_currency,line_item\n{SECOND},3.5,usd,"gpt-5, input"\n{SECOND},,,\n', GPT),
        ("generation_id,created_at,cost_total,model_permaslug\ng,2026-03-02 10:00:00.5,3.5,openai/gpt-5\n", GPT),
        ("March\n\nDay;Model;Amount\n02.03.2026;gpt-5;3,50\n02.03.2026;;-2,00\nTotal;;1,50\n", GPT),
        ('{"Date": "2026-03-02", "Model": "gpt-5", "Cost": 3.5}\n', GPT),
    ],
)
def test_each_form_of_a_bill_gives_the_same_row(tmp_path, bill, model):
    row = {"day": "2026-03-02", "model": model, "billed_usd": 3.5, "counted_usd": 1, "difference_usd": 2.5}
    assert beside(tmp_path, bill, model).table("bill.rows") == [row]


def test_a_bill_may_be_rows_in_memory(tmp_path):
    report = ae.usage(export(tmp_path, GPT), rates=RATES, bill=[{"date": "2026-03-02", "cost": 1.04}])
    assert "The bill agrees with the records" in report.render("markdown")


def test_another_makers_models_do_not_hide_what_is_missing(tmp_path):
    bill = beside(tmp_path, {"data": [ANTHROPIC]}, CLAUDE, GPT, GPT).to_dict()["bill"]
    assert [bill[key] for key in ("difference_usd", "not_compared_usd", "other_models")] == [2.5, 2, [GPT]]


def test_only_the_days_that_both_cover_are_compared(tmp_path):
    later = reply("b", used=usage(700_000), model=GPT, timestamp="2026-03-09T10:00:00Z")
    path = session(tmp_path, prompt("p"), reply("a", used=usage(100_000), model=GPT), later)
    rows = [{"date": f"2026-03-0{day}", "cost": day} for day in (1, 2, 3)]
    bill = ae.usage(path, rates=RATES, bill=rows).to_dict()["bill"]
    assert [bill[key] for key in ("billed_usd", "counted_usd", "not_compared_usd")] == [5, 1, 7]


@pytest.mark.parametrize(
    ("bill", "code", "words"),
    [
        ("date,Cost (EUR)\n2026-03-02,3\n", "other-currency", "'EUR'"),
        ("date,cost\n2026-03-02,£3\n", "other-currency", "'£'"),
        ("date,cost,currency\n2026-03-02,3,zar\n", "other-currency", "'ZAR'"),
        ("date,cost\n2026-04-02,3\n", "outside-period", "the calls run from 2026-03-02"),
        ("date,cost\n2026-03-02,\n", "bad-value", "has no cost"),
        ("date,tokens\n2026-03-02,3\n", "missing-column", "cost_usd"),
        ({"data": [{"start_time": SECOND, "results": [{"input_tokens": 3}]}]}, "wrong-kind", "without an amount"),
        ({"error": {"message": "No access"}}, "missing-key", "'error'"),
        ('{"data": [{"date": ', "cut-off", ""),
    ],
)
def test_a_bill_that_cannot_be_compared_is_refused_with_its_cause(tmp_path, bill, code, words):
    (problem,) = beside(tmp_path, bill, GPT).problems
    assert problem.code == code and words in problem.problem


def decided(folder, path, billed_usd=None):
    folder.mkdir(exist_ok=True)
    write_json(folder / "rates.json", RATES)
    ae.init(path, out=folder, bill=billed_usd and [{"date": "2026-03-02", "cost": billed_usd}], **ANSWERS)
    ae.label(folder, [{"task_id": row["task_id"], "acceptable": True} for row in ae.usage(folder).table("tasks")])
    report = ae.evaluate(folder).to_dict()
    return report["decision"], [problem["code"] for problem in report["problems"]]


def test_a_higher_bill_withholds_a_green_only_if_it_could_lose_it_and_until_it_is_replaced(tmp_path):
    folder, path = tmp_path / "evidence", export(tmp_path / "logs", *[GPT] * 20)
    assert decided(folder, path, 30) == ("SCALE", [])
    digest = ae.load(folder).digest
    assert decided(folder, path, 300) == decided(folder, path) == ("INCOMPLETE", ["higher-bill"])
    assert ae.load(folder).digest == digest
    assert decided(folder, path, 20) == ("SCALE", [])


def test_a_bill_needs_an_export_and_is_never_overwritten(tmp_path):
    bill = write_json(tmp_path / "bill.json", {"data": [OPENAI]})
    with pytest.raises(ae.UsageError, match="init EXPORT --bill"):
        ae.init(out=tmp_path, bill=bill)
    with pytest.raises(ae.UsageError, match="never overwritten"):
        ae.usage(export(tmp_path / "logs", GPT), bill=bill, output=bill)
