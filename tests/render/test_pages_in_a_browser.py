"""The HTML pages as Chromium shows them. `make browser` runs these."""

import os
import re
import shutil
from pathlib import Path

import pytest
from page_cases import PAGES, crowded, many_days

from ae_render.frontier.wording import by_promise

pytestmark = pytest.mark.browser

PROBES = Path(__file__).with_name("page_probes.js")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    if program is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("There is no chromium on PATH. On Debian, run: apt-get install chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture(scope="module", params=PAGES)
def file(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    file = folder / f"{request.param}.html"
    file.write_text(PAGES[request.param](folder).render("html"), encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def tab(browser):
    """It ignores a page's own security policy, so that only the escaping protects it."""
    tab = browser.new_page(bypass_csp=True)
    tab.add_init_script(path=PROBES)
    return tab


def show(tab, file, width=1000, scheme="light", media="screen"):
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(color_scheme=scheme, media=media)
    tab.goto(file.as_uri())
    tab.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")


def test_it_loads_nothing_and_reads_without_scripts(browser, file):
    tab, requests, complaints = browser.new_page(java_script_enabled=False, bypass_csp=True), [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.goto(file.as_uri())
    assert tab.locator("h1").is_visible()
    tab.close()
    assert (requests, complaints) == ([file.as_uri()], [])


def test_hostile_text_stays_text(tab, file):
    show(tab, file)
    assert tab.locator("script, img, a, iframe, [onerror], [src], [style], svg b, b b").count() == 0
    if file.stem.startswith("hostile"):
        assert "</title></text></svg><img" in tab.locator("main").inner_text()
    if file.stem == "hostile-study":
        assert "</title></text>" in tab.locator("svg.plot.wide").text_content()


@pytest.mark.parametrize(("width", "media"), [(375, "screen"), (720, "screen"), (688, "print")])
def test_nothing_overflows(tab, file, width, media):
    show(tab, file, width, media=media)
    assert tab.evaluate("probes.overflowing()") == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_contrast_holds(tab, file, scheme):
    show(tab, file, scheme=scheme)
    assert tab.evaluate("probes.isDark()") == (scheme == "dark")
    assert tab.evaluate("probes.faint()") == []


def test_it_prints_dark_on_white_and_on_a_few_sheets(tab, file):
    tab.emulate_media(color_scheme="dark", media="print")
    tab.goto(file.as_uri())
    assert not tab.evaluate("probes.isDark()")
    assert 1 <= len(re.findall(rb"/Type /Page\b", tab.pdf(format="A4"))) <= 5


def test_the_probes_see_a_fault(tab, tmp_path):
    file = tmp_path / "faulty.html"
    file.write_text('<section><p style="color: #999">faint</p><p style="margin-left: 500px">far</p></section>')
    show(tab, file, 375)
    assert tab.evaluate("probes.faint()") == ["faint"]
    assert tab.evaluate("probes.overflowing()") == ["the page scrolls sideways", "far"]


@pytest.mark.parametrize("width", [390, 1280])
def test_the_most_expensive_day_is_named_on_the_first_screen(tab, tmp_path, width):
    file = tmp_path / "usage.html"
    file.write_text(many_days().render("html"), encoding="utf-8")
    show(tab, file, width)
    place = tab.get_by_text("The most expensive day is 2026-03-05, with 33% of the cost ($3.00)").bounding_box()
    assert place["y"] + place["height"] < 800
    assert "2026-03-05" in tab.locator("#groups").inner_text()


def test_the_narrow_plot_names_the_reference_and_the_leading_candidate(tab, tmp_path):
    study, file = crowded(), tmp_path / "compare.html"
    file.write_text(study.render("html"), encoding="utf-8")
    show(tab, file, 390)
    for name in (study.case.reference_arm, by_promise(study.case)[0].candidate_arm):
        (label,) = (text for text in tab.locator("svg.plot.narrow text").all() if names(text.text_content(), name))
        assert label.is_visible()


def names(label, name):
    """A long name loses its middle."""
    start, _, end = label.partition("\u2026")
    return len(start) >= 8 and name.startswith(start) and name.endswith(end)
