"""A snapshot of any size with the real one's weight, tiled from the bundled sample."""

import argparse
import random
import string
from pathlib import Path

import polars as pl

SAMPLE = Path(__file__).parents[2] / "snapshots" / "sample"
FULL_SIZE_COPIES = 41
DOCUMENT_CHARACTERS = 2300
# The sample has only the columns that a build reads. A filler column restores the file's size.
FILLER = {"study_results": 260, "refs": 550, "indications": 400}
PAPERS_OF_THE_ONE_STUDY = 3


def one_disease(tables):
    return _all_named(tables, condition="Breast cancer")


def one_study(tables):
    """Every row belongs to one trial. It has few papers, since each update's evidence has all."""
    tables = _all_named(tables, study="One trial", condition="Breast cancer")
    return tables | {"refs": tables["refs"].head(PAPERS_OF_THE_ONE_STUDY)}


def one_paper(tables):
    """Every study also cites the same paper."""
    refs = tables["refs"]
    shared = refs.unique(["study", "condition"], keep="first", maintain_order=True)
    return tables | {"refs": pl.concat([refs, shared.with_columns(pl.col("pmid").first())])}


SKEWS = {"disease": one_disease, "study": one_study, "paper": one_paper}


def tile_full_size(target, times):
    tile(target, FULL_SIZE_COPIES * times)


def tile(target, copies, skew=None):
    tables = _copied(copies)
    tables["docs"] = tables["docs"].with_columns(doc=pl.Series(_padded(tables["docs"]["doc"])))
    for name, length in FILLER.items():
        tables[name] = tables[name].with_columns(filler=pl.lit("x" * length))
    if skew:
        tables = SKEWS[skew](tables)
    target.mkdir(parents=True)
    for name, rows in tables.items():
        rows.write_csv(target / f"{name}.csv")
    return target


def _copied(copies):
    """Each copy has its own study names, treatment names, PMIDs and dates."""
    copy = pl.col("copy")
    renamed = pl.format("{} #{}", "study", copy).alias("study")
    pmids = _read("refs")["pmid"].unique().sort()
    own_pmid = pl.col("pmid").replace_strict(pmids, range(len(pmids))) + (copy + 1) * len(pmids)
    arms = pl.col("regimen", "comparator")
    changes = {
        "study_results": [renamed, arms.str.replace_all(r"([^|]+)", pl.format("${{1}} v{}", copy))],
        "refs": [
            renamed,
            own_pmid,
            pl.col("pub.date").str.to_date() - pl.duration(days=copy * 7 % 365),
        ],
        "indications": [renamed],
        "docs": [own_pmid],
    }
    numbers = pl.DataFrame({"copy": range(copies)})
    return {
        name: numbers.join(_read(name), how="cross", maintain_order="left_right")
        .with_columns(change)
        .drop("copy")
        for name, change in changes.items()
    }


def _read(name):
    return pl.read_csv(SAMPLE / f"{name}.csv", infer_schema=False)


def _all_named(tables, **names):
    columns = {column: pl.lit(name) for column, name in names.items()}
    return {
        name: rows if name == "docs" else rows.with_columns(**columns)
        for name, rows in tables.items()
    }


def _padded(summaries):
    """Each summary, with its real numbers, amid as many other numbers as a real abstract has."""
    rng = random.Random(0)
    vocabulary = [
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 10))) for _ in range(3000)
    ]
    vocabulary.append("\u2265")  # Real abstracts are not all ASCII.

    def words(count):
        return " ".join(rng.choices(vocabulary, k=count))

    def plain():
        return f"The {words(24)}."

    def counts():
        arms = (f"{rng.randint(1, 400)} ({rng.randint(1, 99)}%) {words(6)}" for _ in range(3))
        return f"Of {rng.randint(50, 900)} {words(5)}, {', '.join(arms)}."

    def result():
        ours, theirs, ratio = rng.uniform(3, 40), rng.uniform(3, 40), rng.uniform(0.3, 1.2)
        return (
            f"Median {words(5)} was {ours:.1f} months (95% CI {ours * 0.8:.1f}-{ours * 1.2:.1f}) "
            f"{words(4)} vs. {theirs:.1f} months (HR {ratio:.2f}, 95% CI {ratio * 0.7:.2f}-"
            f"{ratio * 1.3:.2f}; p={rng.random():.3f})."
        )

    def padded(summary):
        text = summary
        while len(text) < DOCUMENT_CHARACTERS:
            [sentence] = rng.choices([plain, counts, result], weights=[3, 3, 1])
            text = f"{sentence()} {text}"
        return text

    return [padded(summary) for summary in summaries]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=Path, help="a new folder, to give to run.py as --full")
    parser.add_argument("--times", type=int, default=1, help="the size, in full snapshots")
    parser.add_argument("--skew", choices=SKEWS, help="what all the rows have in common")
    options = parser.parse_args()
    tile(options.target, FULL_SIZE_COPIES * options.times, options.skew)
