"""What the HTML pages say. `test_pages_in_a_browser.py` tests how they look."""

import html
import os
import re
import subprocess
import sys

import pytest
from page_cases import HOSTILE, PAGES, changed, own_gate, sample, tickets

import agent_economics as ae
from ae_adapters.reading.spend.trend import trend_of
from ae_render.primitives.money import alike
from builders import POLICY, RATES, ROOT, arm, evidence, model_call, outcome, write_folder, write_study

RESULTS = ROOT / "examples/model-switch/results.csv"


def words(page, part="<main>"):
    """The text of the element that opens with `part`."""
    tag = re.match(r"<(\w+)", part)[1]
    inside = page[page.index(part) :].partition(f"</{tag}>")[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", inside)).split())


def test_the_decision_comes_first_with_the_segment_that_fails():
    opening = words(changed().render("html"))
    assert opening.startswith(
        "Is this agent worth scaling? SCALE Give this agent more work. The agent saved $1,194 on 200 tasks"
    )
    assert "'billing' (20 tasks) does worse than the whole, and is STOP" in opening.partition("What to do next")[0]


def test_each_picture_has_its_figures_in_words():
    page = changed().render("html")
    assert "Share of acceptable results Passes 90.0% must be at least 75.0%" in words(page, '<details id="gates"')
    assert "Model calls $6.00 100.0%" in words(page, '<section id="money"')
    assert "billing STOP 0.0% 20 tasks" in words(page, '<section id="segments"')
    assert "2026-03-03 100.0% $0.03 20 $0.03" in words(page, '<details id="trend"')
    assert "Cost of model calls per task +$0.27 $0.30 to $0.03" in words(page, '<details id="change"')


def test_a_figure_is_drawn_on_the_side_of_its_limit_that_it_is_on():
    page = ae.evaluate(**tickets(policy=POLICY | {"min_acceptable_rate": 0.95})).render("html")
    gate = page[page.index('class="row bad"') :].partition("</svg>")[0]
    assert 'class="passing" x="95.0%" width="5.0%"' in gate
    assert 'cx="90.0%"' in gate


@pytest.mark.parametrize(
    ("observed", "limit", "shown"),
    [(7, 5, "7 must be at most 5 "), (3, 5, "3 must be at least 5 "), (0, 0, "0 the limit is 0 "), (None, None, "")],
)
def test_a_gate_of_ones_own_shows_the_side_that_its_result_implies(observed, limit, shown):
    gates = words(own_gate(observed, limit).render("html"), '<details id="gates"')
    assert gates.endswith(f"local.own Fails {shown}local.own, FAIL: STOP. {HOSTILE}")


@pytest.mark.parametrize(
    "made",
    [
        lambda _: sample(0),
        lambda _: sample(12),
        lambda _: ae.evaluate(**tickets(), expect_evidence="0" * 64),
        lambda folder: ae.evaluate(folder / "absent"),
        lambda folder: ae.frontier(write_study(folder, min_paired_tasks=99)),
        lambda _: ae.frontier(ROOT / "examples/compute-frontier", expect_plan="0" * 64),
    ],
)
def test_an_incomplete_page_has_nothing_green(made, tmp_path):
    page = made(tmp_path).render("html")
    assert "This is not a pass." in words(page, "<h1")
    assert not re.search(r'class="[^"]*\bgood\b|Passes', page)


def test_a_sample_shows_its_bounds_and_draws_no_estimate_over_time():
    page = sample(12).render("html")
    assert re.search(r"acceptable results Undecided [\d.]+% to [\d.]+%", words(page, '<details id="gates"'))
    assert "acceptable" not in words(page, '<details id="trend"')
    assert 'id="money"' not in sample(0).render("html")


@pytest.mark.parametrize(("days", "unit", "periods"), [(45, "day", 45), (46, "week", 7), (400, "month", 14)])
def test_a_trend_takes_the_shortest_unit_that_fits_and_adds_up(days, unit, periods):
    trend = trend_of(ae.evaluate(**tickets(400, days)).case)
    assert (trend.unit, len(trend.periods)) == (unit, periods)
    assert sum(period.tasks for period in trend.periods) == 400


def test_a_trend_keeps_its_gaps_and_counts_what_it_leaves_out():
    times = [None, "1970-01-01T00:00:00Z", "2026-03-01T23:00:00Z", "2026-03-03T23:00:00Z"]
    events = [model_call(f"t{number}", timestamp=time) for number, time in enumerate(times)]
    trend = trend_of(ae.evaluate(**tickets(4, traces=events), by="day", timezone="Asia/Tokyo").case)
    days = {period.name: period.tasks for period in trend.periods}
    assert (days, trend.left_out) == ({"2026-03-02": 1, "2026-03-03": 0, "2026-03-04": 1}, 2)
    assert trend_of(ae.evaluate(**tickets(days=1)).case) is None


def test_a_hundred_thousand_tasks_in_two_thousand_segments_stay_under_a_megabyte():
    policy = POLICY | {"max_trace_cost_per_task_usd": 0.01}
    given = tickets(100_000, 400, lambda number: f"{number % 2000} {'<&>' * 100}", policy=policy)
    page = ae.evaluate(**given, by="queue").render("html")
    assert len(page.encode()) < 1_000_000
    assert "and 1,000 more" in words(page, '<details id="segment-figures"')


def test_the_bytes_depend_on_neither_the_process_nor_the_order_of_rows():
    def page(seed):
        command = [sys.executable, "-m", "agent_economics", "compare", RESULTS, "--reference=large", "--format=html"]
        return subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True
        ).stdout

    assert page("1") == page("2")
    given = tickets()
    backwards = given | {"traces": given["traces"][::-1], "outcomes": given["outcomes"][::-1]}
    assert ae.evaluate(**given, by="queue").render("html") == ae.evaluate(**backwards, by="queue").render("html")


COMMANDS = [
    ("evaluate", ROOT / "examples/support"),
    ("compare", RESULTS, "--reference", "large"),
    ("usage", ROOT / "examples/claude-code", "--by", "agent"),
]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_name_that_ends_in_html_selects_the_page_unless_a_format_is_given(cli, tmp_path, command):
    file = tmp_path / "page.HTML"
    assert cli(*command, "--output", file).out.endswith(f"wrote {file}\n")
    assert file.read_text("utf-8") == cli(*command, "--format", "html").out
    assert "holds json, despite its name" in cli(*command, "--output", file, "--format", "json").err
    assert file.read_text("utf-8").startswith("{")


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_bad_input_replaces_an_older_page(cli, tmp_path, command):
    file = tmp_path / "page.html"
    cli(*command, "--output", file)
    assert cli(command[0], tmp_path / "absent", *command[2:], "--output", file).code == 2
    assert "INCOMPLETE" in words(file.read_text("utf-8"), "<header")


@pytest.mark.parametrize("command", COMMANDS[1:], ids=lambda command: command[0])
def test_an_input_is_never_overwritten(cli, tmp_path, command):
    file = write_folder(tmp_path, evidence()) / "traces.csv"
    before = file.read_bytes()
    assert cli(command[0], file, *command[2:], "--output", file).code == 64
    assert cli(command[0], tmp_path, *command[2:], "--output", file).code == 64
    assert file.read_bytes() == before


def test_frontier_also_writes_its_page(cli, tmp_path):
    cli("frontier", ROOT / "examples/compute-frontier", "--output-dir", tmp_path)
    assert words((tmp_path / "frontier.html").read_text("utf-8"), "<h1") == "Switch from 'large' to 'routed'."


def test_usage_gives_the_cost_first_and_each_group_with_its_share():
    page = ae.usage(tickets(days=2)["traces"], rates=RATES, by="day").render("html")
    assert words(page, "<h1") == "The calls of 200 tasks cost $6.00."
    assert "By day 2026-03-02 $3.00 50.0% 2026-03-03 $3.00 50.0%" in words(page)


def test_a_cost_that_is_unknown_never_reads_as_whole():
    unpriced = model_call("other", model="unlisted")
    pages = [ae.usage(calls, rates=RATES).render("html") for calls in ([unpriced], [unpriced, model_call("t")])]
    headlines = [words(page, "<h1") for page in pages]
    assert headlines == ["The calls of 1 task cost an unknown amount.", "The calls of 2 tasks cost at least $0.03."]
    assert "There is no price for some of what 'unlisted' did" in words(pages[1], '<div id="why"')


JARGON = r"\b(?:arms?|gates?|predeclared|alpha|bootstrap|p95|breakage|effective|[a-z]+(?:_[a-z0-9]+)+)\b|--[a-z]"


def in_sight(page):
    return words(re.sub(r"(?s)<details\b.*?</details>", "", page))


@pytest.mark.parametrize("name", [name for name in PAGES if not name.startswith("hostile")])
def test_what_shows_at_first_is_short_and_plain(name, tmp_path):
    shown = in_sight(PAGES[name](tmp_path).render("html"))
    assert (re.findall(JARGON, shown), len(shown.split()) < 500) == ([], True)


def test_a_rate_just_below_its_minimum_does_not_look_equal_to_it():
    given = tickets(3000, policy=POLICY | {"min_acceptable_rate": 0.9})
    given["outcomes"][1]["acceptable"] = False
    page = ae.evaluate(**given).render("html")
    assert "Fails 89.97% must be at least 90.0%" in words(page, '<details id="gates"')
    assert "(90.0%)" not in in_sight(page)


def test_a_figure_that_is_not_finite_is_not_drawn():
    gates = own_gate(1, float("inf")).render("html").partition("<b>local.own</b>")[2].partition('class="figure"')[0]
    assert "Fails" in gates and "<svg" not in gates


def test_a_day_in_the_past_gets_no_advice_to_keep_people_on_it():
    steps = words(ae.evaluate(**tickets(), by="day").render("html"), '<div id="next"')
    assert "Find out what went wrong in '2026-03-02'" in steps and "Keep people" not in steps


def test_a_sample_that_decides_the_whole_says_that_its_groups_are_open():
    shown = in_sight(sample(400, queue=lambda number: f"queue-{number // 20}").render("html"))
    assert "groups are undecided" in shown and "Judge more tasks before you rely on any group" in shown


def test_a_refusal_has_no_digests_and_claims_nothing(tmp_path):
    refused = ae.evaluate(**tickets(traces=[model_call("t0", model="unlisted")], outcomes=[outcome("t0")]))
    for text in (refused.to_markdown(), refused.render("html")):
        assert "What to fix" in text and "digest" not in text and "Limits of this claim" not in text


def test_a_candidate_that_costs_more_gets_nothing_green():
    rows = [
        {"arm": arm, "task_id": f"t{number}", "acceptable": True, "cost_usd": cost_usd}
        for arm, cost_usd in (("now", 1), ("grand", 3.5))
        for number in range(200)
    ]
    page = ae.compare(rows, reference="now").render("html")
    assert "costs 250.0% more" in in_sight(page)
    assert not re.search(r"\bgood\b", " ".join(re.findall("<[^>]*>", page[page.index("<main>") :])))


def test_a_hold_shows_that_people_make_the_difference(tmp_path):
    now, lean = arm([(True, 1)] * 60), arm([(True, 0.2)] * 60)
    for document, minutes in ((now, 0), (lean, 1)):
        document["policy"] = POLICY | {"human_hourly_cost_usd": 60}
        for row in document["outcomes"]:
            row["human_minutes"] = minutes
    page = ae.frontier(write_study(tmp_path, {"now": now, "lean": lean})).render("html")
    assert "Its calls cost 80.0% less, and people, rework and incidents cost $1.00 against $0.00." in in_sight(page)


def test_a_cost_that_was_assumed_to_be_nothing_is_not_said_to_be_counted():
    page = ae.compare(RESULTS, reference="large", assume={"incident_loss_usd": 0}).render("html")
    assert "Costs counted: run cost. Assumed to be 0: incidents. Not counted: people, remediation." in words(page)


@pytest.mark.parametrize(
    ("amounts_usd", "written"),
    [
        ([0.545, 0.0391, 0.205], ["$0.545", "$0.039", "$0.205"]),
        ([1234.5, 0.001, -2], ["$1,234.50", "under $0.01", "-$2.00"]),
        ([0.5, 0.25, 0], ["$0.50", "$0.25", "$0.00"]),
    ],
)
def test_amounts_side_by_side_have_the_same_decimals(amounts_usd, written):
    assert list(map(alike(amounts_usd), amounts_usd)) == written


def test_the_figures_beside_their_limits_have_the_same_decimals():
    gates = words(ae.evaluate(ROOT / "examples/support").render("html"), '<details id="gates"')
    assert {len(decimals) for decimals in re.findall(r"\$\d+\.(\d+)", gates)} == {2}
