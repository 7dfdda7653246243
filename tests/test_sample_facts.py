"""Under the paper rules, the sample gives the facts that the authors' script gives."""

import polars as pl
from support import REFERENCE, ROOT, SAMPLE, needs_data, part

from medkit_build.facts import PAIR, with_pair

FACTS = ROOT / "tests" / "fixtures" / "sample-facts" / "facts.csv"
NOT_GIVEN_TO_THE_SCRIPT = ["ARTSCAN III", "GOLD", "JCOG0605", "RIBBON-2", "Xuan et al. 2023"]
# The script had a stage lookup, and the sample has none.
STAGE_LOOKUP = {
    "(Unresectable OR Metastatic)": "(Unresectable or metastatic)",
    "(Locally advanced OR Metastatic)": "(Locally advanced or metastatic)",
}


def read_text(path):
    return pl.read_csv(path, infer_schema=False)


def undirected(table):
    setting = ("date", "pmids", "condition", "context", "endpoint", "endpoint_type")
    return with_pair(table).select(*setting, *PAIR, "first_answer").sort(pl.all()).rows()


def test_the_sample_gives_the_facts_of_the_authors_script(sample):
    ours = (
        part(sample, "updates")
        .remove(pl.col("study").is_in(NOT_GIVEN_TO_THE_SCRIPT))
        .with_columns(pl.col("condition").str.replace_many(STAGE_LOOKUP))
    )
    assert undirected(ours) == undirected(read_text(FACTS))


@needs_data
def test_the_stored_facts_are_all_that_the_script_gave_for_those_trials():
    facts = read_text(FACTS)
    papers = read_text(SAMPLE / "refs.csv")["pmid"].implode()
    cites_one = pl.col("pmids").str.split(";").list.eval(pl.element().is_in(papers)).list.any()
    assert read_text(REFERENCE).filter(cites_one).select(facts.columns).rows() == facts.rows()
