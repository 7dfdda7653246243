"""Finding the sentence that reports an update's numbers. All abstracts here are made up."""

import pytest
from support import make_snapshot, part, row, write_rows

from medkit_build import audit_release, build_release

RATIO = {"statistic": "HR", "estimate": "0.37", "est.lb": "0.25", "est.ub": "0.54"}
MIRROR = {"statistic": "HR", "estimate": "2.70", "est.lb": "1.85", "est.ub": "4.00"}
RATES = {"efficacy": "Longer OS<br>OS36: 61% vs 48.5%"}


@pytest.fixture
def build(tmp_path):
    def run(result, *abstracts):
        days = [("S1", "Melanoma", n + 1, f"{2001 + 2 * n}-01-01") for n in range(len(abstracts))]
        folder = make_snapshot(tmp_path / "in", [result], days)
        write_rows(folder / "docs.csv", [("pmid", "doc"), *enumerate(abstracts, 1)])
        return build_release(folder)

    return run


@pytest.mark.parametrize(
    ("numbers", "sentence", "support"),
    [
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
    ],
)
def test_support(build, numbers, sentence, support):
    update = part(build(row(**numbers), f"A trial. {sentence} That is all."), "updates")
    found = support in ("ratio", "figures", "denied")
    assert update.select("support", "support_quote").row(0) == (
        support,
        sentence if found else None,
    )


def test_the_earliest_paper_with_the_numbers_dates_the_result(build):
    reporting = "Deaths were fewer (HR 0.37, 95% CI 0.25-0.54)."
    built = build(row(**RATIO), "It is too early to tell.", reporting, reporting)
    dates = part(built, "updates").select("date", "result_date", "support_pmid").row(0)
    assert dates == ("2001-01-01", "2003-01-01", 2)
    assert audit_release(built.folder)["checks"]["late_result"]["count"] == 1
    assert built.manifest["statistics"]["supported_share"] == 1
