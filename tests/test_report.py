"""report.html in a real browser."""

import csv
import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from support import part, row

from medkit_build import build_release
from medkit_build.facts import face
from medkit_build.probes import PROBES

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

    def open_report(build, address=""):
        page.goto((build.folder.resolve() / "report.html").as_uri() + address)
        return page

    yield open_report
    page.close()
    assert trouble == []


def update_of(build, study):
    return part(build, "updates").filter(study=study).row(0, named=True)


def studies(page):
    return page.locator("#updates [data-update]").all_text_contents()


def test_an_update_opens_by_keyboard_and_survives_a_reload(visit, sample):
    page = visit(sample)
    page.focus("#search")
    page.keyboard.type("dalteparin CLOT")
    expect(page.locator(".shown").first).to_have_text("1 to 1 of 1")
    for _ in range(25):
        if page.evaluate("document.activeElement.dataset.update"):
            break
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert f"#{update_of(sample, 'CLOT')['id']}?q=dalteparin" in page.url
    page.reload()
    clot = part(sample, "medkit").filter(part(sample, "updates")["study"] == "CLOT")
    prompts = clot.select(probe.question for probe in PROBES).row(0)
    assert page.locator(".probe pre").all_text_contents() == list(prompts)
    expect(page.locator("#story .notice").first).to_contain_text("less is better")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_filters_and_the_page_come_back_with_back_and_clear_at_once(visit, sample):
    page, updates = visit(sample), part(sample, "updates")
    day = updates["date"][10]
    page.fill("#since", day)
    page.select_option("#support", "no numbers")
    kept = updates.filter(pl.col("date") >= day, support="no numbers")
    page.locator("#update-list [data-turn='1']").last.click()
    second_page = kept["study"][25:50].to_list()
    assert studies(page) == second_page != []
    page.goto("about:blank")
    page.go_back()
    assert (studies(page), page.input_value("#since")) == (second_page, day)
    page.click("#clear")
    expect(page.locator(".shown").first).to_have_text(f"1 to 25 of {updates.height}")
    page.go_back()
    assert studies(page) == second_page


def test_the_best_matches_come_first(visit, build_rows):
    names = {"IMPACT": "Melanoma", "ACT II": "Non-small cell lung cancer"}
    names |= {"ACT I": "Anal cancer", "Lung": "Small cell lung cancer"}
    page = visit(
        build_rows(*(row(study=name, condition=disease) for name, disease in names.items()))
    )
    for query, found in {
        "ACT I": ["ACT I"],
        '"act ii"': ["ACT II"],
        "small cell lung cancer": ["Lung"],
        "PMID 1001": ["ACT I"],
        "false": [],
    }.items():
        page.fill("#search", query)
        assert studies(page) == found, query


def test_rows_that_were_left_out_say_why(visit, build_rows):
    page = visit(build_rows(row(), row(study="ABC-07", efficacy="Not reported")))
    page.fill("#search", "abc-07")
    expect(page.locator("#left-out")).to_contain_text("Left out: outcome text gives no label")
    page.click("#clear")
    page.click("#funnel >> text=outcome text gives no label")
    expect(page.locator("#left-out")).to_contain_text("ABC-07")


def test_every_finding_has_its_reason(visit, build_rows):
    harm = {"efficacy": "Lower VTE rate", "endpoint": "VTE rate"}
    page = visit(build_rows(*(row(study=f"S{n}", comparator=f"B{n}", **harm) for n in range(8))))
    page.click("#audit >> text=Labels against their endpoint's polarity")
    page.click("#audit details[open] >> text=Browse all 8")
    expect(page.locator("#updates .finding", has_text="less is better")).to_have_count(8)


def test_the_cutoff_counts_only_with_a_date(visit, sample):
    page, updates = visit(sample), part(sample, "updates")
    page.fill("#cutoff", "2015-06-30")
    later = updates.filter(pl.col("date") > "2015-06-30").height
    expect(page.locator("#remaining")).to_contain_text(f"{later} of {updates.height} updates")
    page.fill("#cutoff", "")
    expect(page.locator("#remaining")).to_contain_text("Enter a date")


def test_an_update_tells_its_story(visit, sample_corrected):
    updates = part(sample_corrected, "updates")

    def open_one(column):
        update = updates.filter(pl.col(column).is_not_null()).row(0, named=True)
        return update, visit(sample_corrected, f"#{update['id']}").locator("#story")

    update, story = open_one("support_quote")
    expect(story.locator("mark")).to_have_text(update["support_quote"])
    story.locator(f"a[href='#{update['locality_id']}']").first.click()
    expect(story.locator(".aside").first).to_contain_text(update["locality_id"])
    update, story = open_one("erratum")
    expect(story).to_contain_text(update["erratum"])
    expect(story).to_contain_text("It rests on a model's recall.")
    update, story = open_one("comparator_members")
    expect(story).to_contain_text(update["comparator_members"][-1])
    expect(open_one("earlier_answer")[1]).to_contain_text("A later report of the trial revised")


@pytest.mark.parametrize("column", ["comparator_members", "biomarker", "regimen_modifier"])
def test_a_copied_erratum_changes_its_update(visit, sample_corrected, column):
    before = part(sample_corrected, "updates").drop_nulls(column).row(0, named=True)
    page = visit(sample_corrected, f"#{before['id']}")
    page.fill("#why", 'The paper says "otherwise".')
    Path("mine.toml").write_text(page.text_content("#erratum"), encoding="utf-8")
    after = part(build_release(rules="mine.toml"), "updates").filter(id=before["id"])
    assert face(after, pl.lit(before["regimen"]))["answer"].item() == page.input_value("#verdict")


def test_source_text_stays_text_on_the_page_in_the_address_and_in_the_csv(visit, build_rows):
    markup = "=</script><img src=x><!-- data --><script>&a=#%"
    page = visit(build_rows(row(study=markup, regimen=markup, endpoint=markup), row()))
    page.fill("#search", markup)
    page.reload()
    assert (page.input_value("#search"), studies(page)) == (markup, [markup])
    with page.expect_download() as download:
        page.click("#save-updates")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [line["study"] for line in csv.DictReader(file)] == [f"'{markup}"]
    page.click("#updates [data-update]")
    expect(page.locator("#story h2")).to_have_text(markup)
    assert page.locator("img").count() == 0
