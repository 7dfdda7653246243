"""report.html in a real browser."""

import shutil

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from support import part, row

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser):
    page, trouble = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
    page.on("pageerror", trouble.append)
    page.on(
        "request", lambda request: request.url.startswith("file:") or trouble.append(request.url)
    )

    def open_report(build):
        page.goto((build.folder / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


def test_search_and_open_a_row_by_keyboard(visit, sample):
    page = visit(sample)
    page.focus("#search")
    page.keyboard.type("dalteparin CLOT")
    expect(page.locator("#shown")).to_have_text("1 to 1 of 1")
    for _ in range(8):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    clot = part(sample, "medkit").filter(part(sample, "updates")["study"] == "CLOT")
    prompts = clot.select("^.*(question [123m]|generation 1|_question)$").row(0)
    assert page.locator(".detail pre").all_text_contents() == list(prompts)
    assert (
        page.locator(".detail a").first.get_attribute("href")
        == "https://pubmed.ncbi.nlm.nih.gov/12853587/"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_cutoff_filters_and_findings(visit, sample):
    page, updates = visit(sample), part(sample, "updates")
    assert page.locator("svg").count() == 5
    page.fill("#cutoff", "2015-06-30")
    later = updates.filter(pl.col("date") > "2015-06-30")
    expect(page.locator("#remaining")).to_contain_text(
        f"{later.height} of {updates.height} updates"
    )
    page.check("#after")
    page.select_option("#group", "Lung")
    expect(page.locator("#updates tbody tr")).to_have_count(later.filter(group="Lung").height)
    page.click("text=Labels against their endpoint's polarity >> nth=0")
    page.click("[data-finding=polarity]")
    expect(page.locator("#updates")).to_contain_text("CLOT")


def test_source_text_stays_text(visit, build_rows):
    markup = "</script><img src=x><!-- data --><script>"
    page = visit(build_rows(row(study=markup, regimen=markup, endpoint=markup)))
    page.click("#updates button")
    expect(page.locator(".detail")).to_contain_text(markup)
    assert page.locator("img").count() == 0
