"""What is billed is priced, and `usage` and `evaluate` agree on it. Each figure is worked out from the list by hand."""

import json

import billed_calls as spelt
import pytest
from billed_calls import Call

import agent_economics as ae
from builders import RATES, evidence, model_call, tool_call, write_folder

ANSWERS = {"hourly_cost_usd": 30, "minutes_by_hand": 12, "review_minutes": 1, "min_acceptable_rate": 0.8}
BIG = Call(fresh=10_000, said=1000)
MESSAGE, CHAT, DISJOINT = spelt.anthropic(BIG), spelt.openai_chat(BIG), spelt.disjoint(BIG)
SEARCH = {"type": "web_search_call", "action": {"type": "search"}}
ROUTED = "anthropic/claude-sonnet-4.5"


class Desk:
    def __init__(self, root):
        self.export, self.folder = root / "export.json", root / "evidence"

    def save(self, text):
        self.export.write_bytes(text if isinstance(text, bytes) else text.encode())

    def usage_usd(self, **options):
        return ae.usage(self.export, **options).to_dict()["totals"]["known_cost_usd"]

    def init(self, **options):
        ae.init(self.export, out=self.folder, **ANSWERS, **options)
        sheet = self.folder / "outcomes.csv"
        sheet.write_bytes(sheet.read_bytes().replace(b",,,,,,", b",yes,,,,,"))

    def decided_usd(self):
        return sum(task.trace_cost_usd for task in ae.evaluate(self.folder).case.tasks)

    def codes(self, **options):
        return [problem.code for problem in ae.evaluate(self.folder, **options).problems]

    def edit(self, model, **prices):
        card = self.rates()
        (self.folder / "rates.json").write_text(json.dumps(card | {model: card[model] | prices}))

    def rates(self):
        return json.loads((self.folder / "rates.json").read_bytes())


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


BILLS = {
    "audio": (
        spelt.langfuse(
            DISJOINT | {"input_audio_tokens": 2000, "output_audio_tokens": 500, "total": 13_500}, "gpt-audio"
        ),
        0.131,
    ),
    "images at the price of text": (
        spelt.litellm(CHAT | {"prompt_tokens_details": {"image_tokens": 4000}}, "gpt-4o"),
        0.035,
    ),
    "searches": (spelt.phoenix(spelt.anthropic(BIG._replace(searches=3)), "claude-sonnet-4-6"), 0.075),
    "searches of Claude Code": (
        spelt.claude_code(spelt.anthropic(BIG._replace(searches=3)), "claude-sonnet-4-6"),
        0.075,
    ),
    "searches of Codex": (
        spelt.codex(spelt.codex_usage(BIG), "gpt-5", SEARCH, SEARCH | {"action": {"type": "open_page"}}),
        0.0325,
    ),
    "a fee for each request": (spelt.litellm(CHAT, "sonar-pro", custom_llm_provider="perplexity"), 0.059),
    "a tier": (spelt.litellm(CHAT | {"service_tier": "priority"}, "gpt-5"), 0.045),
    "a region": (spelt.claude_code(MESSAGE | {"inference_geo": "us"}, "claude-sonnet-4-6"), 0.0495),
    "seconds": (spelt.langfuse({"seconds": 89.2}, "whisper-1"), 0.009),
    "characters": (spelt.langfuse(None, "tts-1", usage={"input": 2000, "unit": "CHARACTERS"}), 0.03),
    "the biller's cost": (spelt.phoenix(CHAT | {"cost": 0.07, "is_byok": False}, ROUTED), 0.07),
    "a fee beside one's own key": (
        spelt.phoenix(
            CHAT | {"cost": 0.003, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.06}}, ROUTED
        ),
        0.063,
    ),
    "the client's cost of a routed call": (
        spelt.langfuse(DISJOINT, ROUTED, providedCostDetails={"total": 0.07}, totalCost=0.07),
        0.07,
    ),
    "the platform's own cost": (spelt.langfuse(DISJOINT, ROUTED, totalCost=0.046), 0.045),
    "a stream's cost by LiteLLM": (spelt.litellm(CHAT | {"cost": 0.01}, "gpt-4o", spend=0.01), 0.035),
    "Terminus's cost": (spelt.harbor(MESSAGE, "anthropic/claude-sonnet-4-6", "terminus-2", cost_usd=0.052), 0.052),
    "a paid tool": (spelt.litellm(CHAT, "MCP", call_type="call_mcp_tool", mcp_namespaced_tool_name="a/b", spend=9), 9),
}


@pytest.mark.parametrize(("export", "usd"), BILLS.values(), ids=BILLS)
def test_usage_and_the_decision_give_the_bill(desk, export, usd):
    desk.save(export)
    desk.init()
    assert (desk.usage_usd(), desk.decided_usd()) == pytest.approx((usd, usd))


def test_a_new_kind_of_token_makes_the_decision_incomplete_by_name(desk):
    desk.save(spelt.claude_code(MESSAGE | {"hologram_tokens": 5}, "claude-sonnet-4-6"))
    desk.init()
    (problem,) = ae.evaluate(desk.folder).problems
    assert "hologram_tokens" in problem.problem
    assert desk.codes(assume={"unknown_event_cost_usd": 0.01}) == []


def test_a_new_tier_takes_neither_the_standard_price_nor_a_librarys_cost(desk):
    desk.save(spelt.litellm(CHAT | {"service_tier": "warp"}, "claude-sonnet-4-6", spend=0.045))
    desk.init()
    assert (desk.usage_usd(), desk.codes()) == (0, ["unknown-cost"])
    assert desk.rates()["claude-sonnet-4-6:warp"]["input_per_million_usd"] is None


def test_a_unit_that_the_list_lacks_gets_a_blank_and_filling_it_is_no_edit(desk):
    desk.save(spelt.codex(spelt.codex_usage(BIG), "gpt-5", {"type": "image_generation_call"}))
    desk.init()
    assert (desk.rates()["gpt-5"]["per_image_usd"], desk.codes()) == (None, ["unknown-cost"])
    desk.edit("gpt-5", per_image_usd=0.04)
    desk.init()
    assert desk.decided_usd() == pytest.approx(0.0625)


def test_your_own_rates_come_before_the_billers_cost(desk):
    desk.save(BILLS["the biller's cost"][0])
    desk.init()
    desk.edit(ROUTED, input_per_million_usd=1)
    desk.init()
    assert (desk.usage_usd(rates=desk.folder / "rates.json"), desk.decided_usd()) == pytest.approx((0.025, 0.025))


def of_o3(*days):
    """It cost $10 and $40 until 2025-06-10, and $2 and $8 from then on."""
    rows = (spelt.langfuse(DISJOINT, "o3", traceId=day, startTime=f"{day}T09:00:00Z") for day in days)
    return "".join(rows)


def test_each_call_has_the_list_price_of_its_date_until_you_set_one(desk):
    desk.save(of_o3("2025-05-01", "2025-07-01"))
    desk.init()
    assert (desk.usage_usd(), desk.decided_usd()) == pytest.approx((0.168, 0.168))
    desk.edit("o3", input_per_million_usd=1)
    assert desk.decided_usd() == pytest.approx(0.036)
    assert (
        "cost $0.036 at the rate card's prices, which count here, and $0.168 at"
        in ae.evaluate(desk.folder).to_markdown()
    )
    desk.edit("o3", input_per_million_usd=2, listed=[])
    desk.init()
    assert desk.decided_usd() == pytest.approx(0.056)


@pytest.mark.parametrize("from_an_earlier_release", [False, True])
def test_a_folder_follows_a_price_cut_as_it_grows(desk, from_an_earlier_release):
    desk.save(of_o3("2025-05-01"))
    desk.init()
    if from_an_earlier_release:
        card = desk.rates()
        del card["o3"]["listed"]
        (desk.folder / "rates.json").write_text(json.dumps(card))
    desk.save(of_o3("2025-07-01"))
    desk.init()
    assert (desk.rates()["o3"]["input_per_million_usd"], desk.decided_usd()) == (2, pytest.approx(0.168))


def test_a_second_init_changes_no_price(desk):
    desk.save(of_o3("2025-05-01", "2025-07-01") + BILLS["audio"][0])
    desk.init()
    before = (desk.folder / "rates.json").read_bytes()
    desk.init()
    assert (desk.folder / "rates.json").read_bytes() == before


def test_a_tier_that_is_older_than_its_listing_is_said_to_be(desk):
    desk.save(spelt.litellm(CHAT | {"service_tier": "flex"}, "gpt-5", startTime="2026-03-01T09:00:00Z"))
    desk.init()
    assert desk.usage_usd() == 0.01125
    for report in (ae.usage(desk.export), ae.evaluate(desk.folder)):
        assert "first ratio to the standard prices" in str(report.to_dict()["warnings"])


@pytest.mark.parametrize(("stated_usd", "codes"), [(0.3, []), (80, ["stated-cost"])])
def test_a_cost_that_is_stated_for_a_whole_run_is_a_doubt_if_it_loses_the_green(desk, stated_usd, codes):
    document = json.loads(spelt.harbor(MESSAGE, "claude-sonnet-4-6"))
    desk.save(json.dumps(document | {"final_metrics": {"total_cost_usd": stated_usd}}))
    desk.init()
    assert desk.codes() == codes


@pytest.mark.parametrize(
    ("own_rate", "usd"),
    [({}, 9), ({"tool:lookup": {"per_call_usd": 0}}, 9), ({"tool:lookup": {"per_call_usd": 8.9}}, 8.9)],
)
def test_a_tools_stated_cost_is_never_made_free(tmp_path, own_rate, usd):
    events = [model_call("t00"), tool_call("t00", name="lookup", stated_cost_usd=9)]
    document = evidence(1, events=events)
    document["rates"] = {"large": document["rates"]["large"], "tool:*": {"per_call_usd": 0}} | own_rate
    (task,) = ae.evaluate(write_folder(tmp_path, document)).case.tasks
    assert task.tool_cost_usd == usd


@pytest.mark.parametrize("text", ["audio=3", "web_searches", "web_searches=1 web_searches=2", "pages=-1"])
def test_units_that_cannot_be_read_are_refused(tmp_path, text):
    (problem,) = ae.evaluate(write_folder(tmp_path, evidence(1, events=[model_call("t00", other_units=text)]))).problems
    assert (problem.code, "NAME=COUNT" in problem.fix) == ("bad-value", True)


@pytest.mark.parametrize("format", ["json", "parquet"])
def test_units_and_dated_prices_survive_a_conversion(desk, tmp_path, format):
    desk.save(
        of_o3("2025-05-01", "2025-07-01")
        + BILLS["audio"][0]
        + BILLS["the client's cost of a routed call"][0].replace("t1", "t2")
    )
    desk.init()
    ae.convert(desk.folder, out=tmp_path / f"copy.{format}", format=format)
    original, copy = (ae.evaluate(path).case for path in (desk.folder, tmp_path / f"copy.{format}"))
    assert (copy.evidence_digest, copy.metrics) == (original.evidence_digest, original.metrics)
    assert original.metrics is not None


def test_runs_that_used_other_units_or_dates_are_compared_at_the_latest_prices(tmp_path):
    arms = []
    for name, day, usage in (
        ("old", "2025-05-01", DISJOINT),
        ("new", "2025-07-01", DISJOINT | {"web_search_requests": 1}),
    ):
        (tmp_path / name).mkdir()
        desk = Desk(tmp_path / name)
        desk.folder = tmp_path / name / name
        desk.save(spelt.langfuse(usage, "o3", startTime=f"{day}T09:00:00Z") + of_o3("2025-07-02"))
        desk.init()
        arms.append(desk.folder)
    costs = {
        arm["arm_id"]: arm["mean_effective_cost_usd"] for arm in ae.compare(arms, reference="old").to_dict()["arms"]
    }
    assert costs == pytest.approx({"old": 0.528, "new": 0.533})


def test_usage_names_the_price_that_a_card_lacks(desk):
    desk.save(BILLS["searches of Codex"][0])
    report = ae.usage(desk.export, rates={"gpt-5": RATES["large"], "tool:*": {"per_call_usd": 0}}).to_dict()
    assert (report["totals"]["known_cost_usd"], report["totals"]["unknown_cost_events"]) == (0.06, 1)
    assert "The model 'gpt-5' has no per_web_search_usd" in str(report["warnings"])


def test_labels_stay_when_their_calls_are_only_metered_more_fully(desk):
    desk.save(spelt.openinference(MESSAGE, "claude-sonnet-4-6"))
    desk.init()
    summary = {"type": "compaction", "input_tokens": 100_000, "output_tokens": 2000}
    desk.save(spelt.openinference(MESSAGE | {"inference_geo": "us", "iterations": [summary]}, "claude-sonnet-4-6"))
    desk.init()
    assert (desk.codes(), desk.decided_usd()) == ([], pytest.approx(0.4125))
