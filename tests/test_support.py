"""Finding the sentence that reports an update's numbers. All abstracts here are made up."""

from itertools import product

import polars as pl
import pytest
from support import make_snapshot, part, row, write_rows

from medkit_build import audit_release, build_release
from medkit_build.stages.abstracts import sentences

RATIO = {"statistic": "HR", "estimate": "0.37", "est.lb": "0.25", "est.ub": "0.54"}
MIRROR = {"statistic": "HR", "estimate": "2.70", "est.lb": "1.85", "est.ub": "4.00"}
RATES = {"efficacy": "Longer OS<br>OS36: 61% vs 48.5%"}
MEDIANS = {"metric.num.this.arm": "18.4", "metric.num.that.arm": "12.7"}
CASES = [
    (RATIO, "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54; p<0.001).", "ratio"),
    (RATIO, "Deaths were fewer (HR 0·37, 95% CI 0·25\u20130·54).", "ratio"),
    (RATIO, "The ratio vs. control was .37 (95% CI, .25 to .54).", "ratio"),
    (RATIO, "The hazard ratio was 0.373 (95% CI, 0.251 to 0.539).", "ratio"),
    (MIRROR, "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54).", "ratio"),
    (RATIO, "Survival did not differ significantly (HR 0.37, 95% CI 0.25-0.54).", "denied"),
    (RATES, "Overall survival at 3 years was 61% versus 48.5%.", "figures"),
    (RATIO, "Though PFS did not differ, A prolonged OS (HR 0.37, 95% CI 0.25-0.54).", "ratio"),
    (RATIO, "In all, OS was not improved (HR 0.37, 95% CI 0.25-0.54).", "denied"),
    (RATES, "It was powered to show an overall survival of 61% versus 48.5%.", "not found"),
    (RATES, "PFS was 61% versus 48.5%, and overall survival was immature.", "not found"),
    (RATES, "Nausea occurred in 61% versus 48.5%.", "not found"),
    (RATIO, "Deaths were fewer (HR 0.37, 95% CI 0.25-0.64).", "not found"),
    (RATIO, "The ratio was 0.37. Others were 0.25 and 0.54.", "not found"),
    ({}, "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54).", "no numbers"),
    (RATIO, "OS did not differ significantly for A v.s. B (HR 0.37, 95% CI 0.25-0.54).", "denied"),
    (
        RATIO,
        "OS did\u00a0not\u2009differ (Fig. 2A; HR\u00a00.37, 95%\u202fCI 0.25-0.54).",
        "denied",
    ),
    (RATIO, "OS did not\ndiffer for A  vs.  B (HR 0.37,\n95% CI 0.25-0.54).", "denied"),
    (MEDIANS, "Median OS was 18.4 mo. vs. 12.7 mo. (P=0.01).", "figures"),
    (MEDIANS, "Median OS was 18,4 <i>vs</i>. 12,7 months in 1,204 patients.", "figures"),
    (RATIO, "Deaths were fewer (HR 0,37; 95% CI 0,25-0,54).", "ratio"),
    (RATIO, "Deaths were fewer (HR 0,37, 95% CI 0,25, 0,54; p=0.01).", "ratio"),
    (RATIO, "Deaths were fewer (HR 0.37,95% CI 0.25,0.54).", "ratio"),
]
SENTENCES = [
    "PFS did not differ in 2 arms.",
    "Median PFS was 5.1 vs. 4.9 mo.",
    "It was given on day 1 i.v.",
    "All 40 went to arm B.",
    "Is 1 dose enough?",
    'They called 3 of them "cured."',
    "(See Table 2 for the rest.)",
    "It was paid for (by X. Y. Smith; grant 123).",
    "A 2nd trial by Smith et al. [4] gave 5 mg i.v. b.i.d. to U.S. patients.",
    "Dr. Lee chose approx. 30 (e.g. Asian pts. No. 4 to 9), cf. Fig. 2.",
    "OS was 18.4 mo. v.s. 12.7 mo. (H.R. 0.6; 95% C.I. 0.5-0.8).",
    "OS was 20 mo. (Hazard ratio, 0.6) for A Vs. B, with H.R. 0.6.",
    "The ratio was .37 [Suppl. Table 1].",
    "pCR was seen in 12%!",
    "p53 was lost in 7 of them.",
]


@pytest.fixture
def build(tmp_path):
    def run(results, *abstracts):
        days = [("S1", "Melanoma", n + 1, f"{2001 + 2 * n}-01-01") for n in range(len(abstracts))]
        folder = make_snapshot(tmp_path / "in", results, days)
        write_rows(folder / "docs.csv", [("pmid", "doc"), *enumerate(abstracts, 1)])
        return build_release(folder)

    return run


def test_support(tmp_path):
    unit = {"metric.unit": "months"}
    results = [row(study=f"S{n:02}", **case[0] | unit) for n, case in enumerate(CASES)]
    papers = [(f"S{n:02}", "Melanoma", n + 1, "2001-01-01") for n in range(len(CASES))]
    texts = [f"A trial. {sentence} That is all." for _, sentence, _ in CASES]
    folder = make_snapshot(tmp_path / "in", results, papers)
    write_rows(folder / "docs.csv", [("pmid", "doc"), *enumerate(texts, 1)])
    updates = part(build_release(folder, rules="paper"), "updates").sort("study")
    assert updates.select("support", "support_quote").rows() == [
        (support, sentence if support in ("ratio", "figures", "denied") else None)
        for _, sentence, support in CASES
    ]


@pytest.mark.parametrize("space", [" ", "  ", "\u00a0", "\u2009", "\n", "\t"])
def test_any_two_sentences_come_apart_where_they_were_joined(space):
    pairs = list(product([sentence.replace(" ", space) for sentence in SENTENCES], repeat=2))
    found = sentences(pl.DataFrame({"doc": map(space.join, pairs)}).with_row_index("pmid"))
    cut = found.group_by("pmid", maintain_order=True).agg(pl.col("sentence").str.strip_chars())
    assert set(map(tuple, cut["sentence"].to_list())) == set(pairs)


def test_the_quote_has_the_updates_own_estimate_and_an_older_one_dates_it(build):
    later = {"estimate": "0.41", "est.lb": "0.3", "est.ub": "0.56", "metric_version": "2"}
    results = [row(**RATIO, metric_version="1"), row(**RATIO | later)]
    first = "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54)."
    own = "They still were (HR 0.41, 95% CI 0.30-0.56)."
    updates = part(build(results, first, f"{first} {own}"), "updates")
    shown = updates.select("estimate", "support_quote", "support_pmid", "result_date")
    assert shown.row(0) == (0.41, own, 2, "2001-01-01")


def test_the_latest_paper_needs_no_document(tmp_path):
    papers = [("S1", "Melanoma", 1, "2001-01-01"), ("S1", "Melanoma", "", "2005-01-01")]
    updates = part(build_release(make_snapshot(tmp_path / "in", [row()], papers)), "updates")
    dates = updates.select("latest_evidence_date", "latest_paper_date")
    assert dates.row(0) == ("2001-01-01", "2005-01-01")


def test_the_earliest_paper_with_the_numbers_dates_the_result(build):
    reporting = "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54)."
    built = build([row(**RATIO)], "It is too early to tell.", reporting, reporting)
    dates = part(built, "updates").select("date", "result_date", "support_pmid").row(0)
    assert dates == ("2001-01-01", "2003-01-01", 2)
    assert audit_release(built.folder)["checks"]["late_result"]["count"] == 1
    assert built.manifest["statistics"]["supported_share"] == 1
