"""report.html in a real browser."""

import csv
import itertools
import shutil
import tomllib
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from support import WHOLE, build_in, part, row

from medkit_build import build_release
from medkit_build.facts import face
from medkit_build.probes import PROBES

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


MARKUP = "=</script><img src=x><!-- data --><script>&a=#%"
VISITS = itertools.count()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def tab(browser):
    """Tests share it, since a new tab is a new process. It has a phone's width."""
    return browser.new_context(viewport={"width": 360, "height": 740}, offline=True).new_page()


@pytest.fixture
def visit(tab):
    """Loads a report afresh. No page may fail, or ask for anything but files."""

    def open_report(build, address="", page=tab):
        page.goto(f"{(build.folder.resolve() / 'report.html').as_uri()}?{next(VISITS)}{address}")
        return page

    trouble = []
    listeners = {
        "weberror": lambda failure: trouble.append(failure.error),
        "request": lambda sent: sent.url.startswith("file:") or trouble.append(sent.url),
    }
    for event, listener in listeners.items():
        tab.context.on(event, listener)
    yield open_report
    tab.evaluate("localStorage.clear()")
    for event, listener in listeners.items():
        tab.context.remove_listener(event, listener)
    assert trouble == []


@pytest.fixture(scope="module")
def odd_rows(tmp_path_factory):
    """One build for the tests that need made-up rows."""
    diseases = {"IMPACT": "Melanoma", "ACT II": "Non-small cell lung cancer"}
    diseases |= {"ACT I": "Anal cancer", "Lung": "Small cell lung cancer"}
    harm = {"efficacy": "Lower VTE rate", "endpoint": "VTE rate"}
    results = [
        *(row(study=name, condition=disease) for name, disease in diseases.items()),
        row(study="XYZ-07", efficacy="Not reported"),
        *(row(study=f"Harm {n}", comparator=f"B{n}", **harm) for n in range(8)),
        row(comparator="Other"),
        row(),
        row(endpoint="PFS", endpoint_type="Secondary", efficacy="Longer PFS"),
        row(study=MARKUP, regimen=MARKUP, endpoint=MARKUP),
    ]
    return build_in(tmp_path_factory.mktemp("odd"), results)


@pytest.fixture(scope="module")
def whole_page(browser, whole_corrected):
    page = browser.new_page()
    page.goto((whole_corrected.folder / "report.html").as_uri())
    yield page
    page.close()


def update_of(build, study):
    return part(build, "updates").filter(study=study).row(0, named=True)


def studies(page):
    return page.locator("#updates [data-update]").all_text_contents()


def go(page, address):
    page.evaluate("address => changeAddress({place: address})", address)


def correct(page, choice, reason="checked", basis="abstract"):
    page.check(f"[name=choice][value='{choice}']")
    page.check(f"[name=basis][value={basis}]")
    page.fill("#why", reason)


def save_rules(page):
    page.click("#to-review")
    with page.expect_download() as download:
        page.click("button:text('Save the rule file')")
    path = Path(download.value.suggested_filename)
    download.value.save_as(path)
    return path


def found(page, query):
    """The ids of all the updates that a search finds, in order."""
    page.fill("#search", query)
    return page.evaluate("matching.updates.map(update => update.id)")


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
    expect(page.locator(".probe pre")).to_have_count(len(PROBES))
    assert page.locator(".probe pre").all_text_contents() == list(prompts)
    expect(page.locator(".probe").last).to_contain_text(clot["locality_ground_truth"].item())
    expect(page.locator("#story .notice").first).to_contain_text("less is better")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_filters_and_the_page_come_back_with_back_and_clear_at_once(visit, sample):
    page, updates = visit(sample), part(sample, "updates")
    day = updates["date"][10]
    page.click("#more summary")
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


def test_the_best_matches_come_first(visit, odd_rows):
    page = visit(odd_rows)
    for query, wanted in {
        "ACT I": ["ACT I"],
        '"act ii"': ["ACT II"],
        "small cell lung cancer": ["Lung"],
        "PMID 1002": ["ACT I"],
        "false": [],
    }.items():
        page.fill("#search", query)
        assert studies(page) == wanted, query


def test_rows_that_were_left_out_say_why(visit, odd_rows):
    page = visit(odd_rows)
    page.fill("#search", "xyz-07")
    expect(page.locator("#left-out")).to_contain_text("Left out: outcome text gives no label")
    page.click("#clear")
    page.click("#funnel >> text=outcome text gives no label")
    expect(page.locator("#left-out")).to_contain_text("XYZ-07")


def test_every_finding_has_its_reason(visit, odd_rows):
    page = visit(odd_rows)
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
    page, updates = visit(sample_corrected), part(sample_corrected, "updates")

    def open_one(column):
        update = updates.filter(pl.col(column).is_not_null()).row(0, named=True)
        page.evaluate("id => { location.hash = id; }", update["id"])
        return update, page.locator("#story")

    update, story = open_one("support_quote")
    expect(story.locator("mark")).to_have_text(update["support_quote"])
    expect(story.locator(".answer + #quote")).to_contain_text(update["support_quote"])
    expect(story.locator("#quote")).to_be_in_viewport()
    story.locator(f"a[href='#{update['locality_id']}']").first.click()
    expect(story.locator(".aside").first).to_contain_text(update["locality_id"])
    update, story = open_one("erratum")
    expect(story).to_contain_text(update["erratum"])
    expect(story).to_contain_text("It rests on ")
    update, story = open_one("comparator_members")
    expect(story).to_contain_text(update["comparator_members"][-1])
    expect(open_one("earlier_answer")[1]).to_contain_text("A later report of the trial revised")


def test_back_from_an_audit_example_returns_to_the_audit(visit, sample):
    page = visit(sample)
    page.click("#audit >> text=Labels against their endpoint's polarity")
    example = page.locator("#audit details[open] li a").first
    example.click()
    page.go_back()
    expect(example).to_be_focused()
    example.click()
    page.reload()
    page.locator("text=Back to the audit").first.click()
    expect(example).to_be_in_viewport()


def test_a_paper_build_shows_its_verdicts(visit, sample, sample_corrected):
    page, updates = visit(sample), part(sample, "updates")
    for verdict, number in updates["verdict"].value_counts().rows():
        page.click(f"#verdicts >> text='{number} {verdict}'")
        expect(page.locator("#found")).to_contain_text(f"{number} of {updates.height} updates")
    clot = update_of(sample, "CLOT")
    go(page, clot["id"])
    right = f"{clot['regimen']} was {clot['corrected_answer']} to {clot['comparator']}"
    expect(page.locator(".verdict")).to_contain_text(right)
    expect(page.locator(".verdict")).to_contain_text(clot["verdict_reason"])
    assert not visit(sample_corrected).locator("#verdicts, #verdict").first.is_visible()


def test_a_review_over_two_sittings_and_its_rebuild(visit, build_rows):
    lesser = {"endpoint": "PFS", "endpoint_type": "Secondary", "efficacy": "Shorter PFS"}
    names = ("Relabel", "Whole", "Endpoint", "Earlier", "Regretted")
    rows = [row(study=name, **other) for name in names for other in ({}, lesser)]
    Path("mine.toml").write_text(
        """extends = "corrected"
        placeholder_names = ["Nameless"]
        errata = [{study = "Earlier", drop = true, reason = "withdrawn"}]
        switches.tidy_stages = false
        endpoint_names."Odd, name" = "OS"
        """
    )
    own = tomllib.loads(Path("mine.toml").read_text())
    first = build_rows(*rows, rules="mine.toml")
    before = {name: update_of(first, name) for name in names if name != "Earlier"}
    reason = 'The paper says "otherwise" \\ in Table 2.'

    page = visit(first, f"#{before['Relabel']['id']}")
    page.fill("#why", reason)
    go(page, before["Whole"]["id"])
    correct(page, "comparison")
    go(page, before["Regretted"]["id"])
    correct(page, "comparison")

    page = visit(first, "#review")
    expect(page.locator("#review")).to_contain_text("It will lack 1 unfinished correction")
    page.locator("#review li", has_text="Regretted").get_by_text("Remove").click()
    page.click("#review >> text=Relabel")
    assert page.input_value("#why") == reason
    correct(page, "no difference", reason, "numbers")
    go(page, before["Endpoint"]["id"])
    expect(page.locator("#correction")).to_contain_text("Its place goes to row 6, on PFS")
    correct(page, "endpoint")
    saved = tomllib.loads(save_rules(page).read_text())
    assert saved | {"errata": saved["errata"][3:]} == own

    second = build_rows(*rows, rules="mine.toml")
    after = face(part(second, "updates"), pl.lit("Alphamab")).sort("study")
    assert after.select("study", "endpoint", "answer", "erratum", "erratum_basis").rows() == [
        ("Endpoint", "PFS", "inferior", None, None),
        ("Regretted", "OS", "superior", None, None),
        ("Relabel", "OS", "no difference", reason, "numbers"),
    ]

    # A reviewer in another browser has only the rebuilt report.
    page.evaluate("localStorage.clear()")
    page = visit(second, "#browse?errata=own")
    assert sorted(studies(page)) == ["Endpoint", "Relabel"]
    expect(page.locator("#left-out")).to_contain_text("Whole")
    go(page, before["Relabel"]["id"])
    correct(page, "comparison")
    page.click("#to-review")
    page.locator("#review li", has_text="Whole").get_by_text("Remove").click()
    third = build_rows(*rows, rules=save_rules(page))
    assert sorted(part(third, "updates")["study"]) == ["Endpoint", "Regretted", "Whole"]
    assert "erratum" not in str(third.manifest["notes"])


def test_two_tabs_share_one_review(visit, tab, sample):
    first, second = part(sample, "updates")["id"][:2]
    with tab.context.new_page() as other:
        pages = [visit(sample, f"#{first}"), visit(sample, f"#{second}", other)]
        for number, page in enumerate(pages, 1):
            correct(page, "comparison")
            for each in pages:
                expect(each.locator("#to-review")).to_have_text(f"Your review ({number})")


def test_a_browser_that_keeps_nothing_still_saves_the_review(visit, sample):
    page = visit(sample, f"#{update_of(sample, 'CLOT')['id']}")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full'); }; }")
    correct(page, "comparison")
    expect(page.locator("#correction")).to_contain_text("Save the rule file before you leave")
    assert tomllib.loads(save_rules(page).read_text())["errata"][0]["study"] == "CLOT"


def test_corrections_do_what_the_form_says_on_the_whole_table(whole_page):
    """One update in each of many studies gets one of the three kinds of correction."""
    rules, promises = whole_page.evaluate("""() => {
        const winners = new Set(leftOutRows.map(row => row.outranked_by));
        const alone = updates.filter(update => (winners.has(update.id) || update.index % 20 === 0)
            && sourcesOf(update).every(row => row.study === update.study));
        const promises = [...indexBy(alone, "study").values()].map((update, number) => {
            const label = LABELS.find(label => label !== update.answer);
            const choice = ["MABLE", "POSEIDON", "FinHer", "CALGB 9840"].includes(update.study)
                ? "comparison" : ["comparison", "endpoint", label][number % 3];
            review.corrections[update.id] = errataFor(update, {choice, basis: "abstract", reason: "x"});
            const lost = outrankedBy(update), next = lost.find(row => row.is_next);
            return {id: update.id, choice, next: next?.source_row, rows: update.source_rows,
                    lost: lost.map(row => row.source_row)};
        });
        const rules = ruleFile();
        review.corrections = {};
        return [rules, promises];
    }""")
    Path("mine.toml").write_text(rules, encoding="utf-8")
    rebuilt = build_release(WHOLE, rules="mine.toml", offline=True)
    updates = part(rebuilt, "updates")
    answers, used = dict(updates["id", "answer"].rows()), set(updates["source_rows"].explode())
    assert len(promises) > 500
    assert "erratum" not in str(rebuilt.manifest["notes"])
    for promise in promises:
        if promise["choice"] not in ("comparison", "endpoint"):
            assert answers[promise["id"]] == promise["choice"]
        elif promise["choice"] == "endpoint" and promise["next"]:
            assert promise["next"] in used and not used.intersection(promise["rows"]), promise
        else:
            assert not used.intersection(promise["rows"] + promise["lost"]), promise


@pytest.mark.parametrize(
    ("queries", "column", "pattern"),
    [
        (["non small cell lung cancer", "Non-small-cell lung", "NSCLC"], "disease", "Non-small"),
        (["small cell lung cancer", "SCLC", "sclc"], "disease", "Small cell lung"),
        (["CLOT trial", "the CLOT study"], "study", r"\bCLOT\b"),
        (["hematologic", "haematological malignancies", "blood cancer"], "group", "Hematologic"),
        (["Hodgkin's lymphoma"], "disease", "(?:^| )Hodgkin"),
        (["DLBCL", "diffuse large b cell"], "disease", "Diffuse large B"),
        (["CLL", "chronic lymphocytic leukaemia"], "disease", "Chronic lymphocytic"),
        (["rectal cancer"], "disease", r"(?i)\brectal"),
        (["TNBC", "triple negative"], "condition", "Triple-negative"),
        (["keynote189", "KEYNOTE 189 phase 3"], "study", "^KEYNOTE-189$"),
        (["Waldenström's", "waldenstrom"], "disease", "Waldenstr"),
    ],
)
def test_a_search_finds_just_what_people_mean(
    whole_page, whole_corrected, queries, column, pattern
):
    wanted = part(whole_corrected, "updates").filter(pl.col(column).str.contains(pattern))["id"]
    for query in queries:
        assert set(found(whole_page, query)) == set(wanted) != set(), query


@pytest.mark.parametrize(
    ("typed", "spelt"),
    [
        ("HER2+ breast cancer", "HER2-positive breast"),
        ("EGFR mutant NSCLC", "EGFR-mutated non-small"),
        ("neo-adjuvant oesophageal tumours", "neoadjuvant esophageal"),
        ("dalteparin vs. warfarin", "warfarin dalteparin"),
        ("RCHOP vs CHOP", "R-CHOP"),
        ("1st line myeloma overall survival", '"first-line" myeloma OS'),
        ("carboplatin/paclitaxel", "paclitaxel carboplatin"),
    ],
)
def test_two_ways_to_type_a_search_agree(whole_page, typed, spelt):
    assert set(found(whole_page, typed)) == set(found(whole_page, spelt)) != set()


def test_the_estimate_faces_as_the_abstract_does(whole_page, whole_corrected):
    go(whole_page, update_of(whole_corrected, "TAnDEM")["id"])
    expect(whole_page.locator("#story dl").first).to_contain_text(
        "HR 0.63 (0.47 to 0.84) for Anastrozole and Trastuzumab against"
    )
    expect(whole_page.locator("#story mark")).to_contain_text("hazard ratio = 0.63")
    go(whole_page, "browse")


def test_an_outranked_row_links_to_the_result_that_won(visit, odd_rows):
    page = visit(odd_rows, "#browse?q=PFS")
    page.click("#left-out >> text=S1 on OS")
    expect(page.locator(".answer")).to_contain_text("Betanib")


def test_source_text_stays_text_on_the_page_in_the_address_and_in_the_csv(visit, odd_rows):
    page = visit(odd_rows)
    page.fill("#search", MARKUP)
    page.reload()
    assert (page.input_value("#search"), studies(page)) == (MARKUP, [MARKUP])
    with page.expect_download() as download:
        page.click("#save-updates")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert [line["study"] for line in csv.DictReader(file)] == [f"'{MARKUP}"]
    page.click("#updates [data-update]")
    expect(page.locator("#story h2")).to_have_text(MARKUP)
    assert page.locator("img").count() == 0
