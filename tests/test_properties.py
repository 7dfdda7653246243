import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support import (
    SAMPLE,
    contents,
    facts,
    make_snapshot,
    part,
    read_rows,
    row,
    staged_updates,
    write_rows,
)

from medkit_build import build_release, read_release
from medkit_build.facts import with_pair
from medkit_build.rules.model import load_rules
from medkit_build.sources.hemonc import find_files, read_tables

RULE_SETS = pytest.mark.parametrize("rules", ["paper", "corrected"])
QUESTION = ("condition", "context", "endpoint", "regimen", "comparator", "answer")
OUTCOMES = {"Longer": "Shorter", "Shorter": "Longer", "Non-inferior": "Non-inferior", "TBD": "TBD"}


def random_results(seed):
    """Few names, so that rows collide in every way."""
    rng = random.Random(seed)
    results = []
    for _ in range(150):
        endpoint = rng.choice(["OS", "PFS", "bleeding rate", "", "Could not be determined"])
        results.append(
            row(
                study=f"S{rng.randrange(12)}",
                condition=rng.choice(["Melanoma", "Colon cancer"]),
                context=rng.choice(["Adjuvant", "Salvage", "Salvage", ""]),
                regimen=rng.choice(["A", "B", "C"]),
                comparator=rng.choice(["A", "B", "C", "A|B", "See paper"]),
                efficacy=f"{rng.choice(list(OUTCOMES))} {endpoint or 'result'}",
                endpoint=endpoint,
                endpoint_type=rng.choice(["Primary", "Primary", "Secondary", ""]),
            )
        )
    return results


def mirrored(result):
    claim, _, subject = result["efficacy"].partition(" ")
    turned = {"regimen": result["comparator"], "comparator": result["regimen"]}
    return result | turned | {"efficacy": f"{OUTCOMES[claim]} {subject}"}


def table_bytes(build):
    return [(build.folder / name).read_bytes() for name in ("medkit.csv", "medkit.parquet")]


def three_tables():
    """Three random tables as one. They share no study and no condition, so each stands alone."""
    return [
        result | {name: f"{result[name]} {seed}" for name in ("study", "condition")}
        for seed in range(3)
        for result in random_results(seed)
    ]


@RULE_SETS
def test_random_snapshots(build_rows, rules):
    results = three_tables()
    build = build_rows(*results, rules=rules)
    updates = part(build, "updates")

    used = set(updates["source_rows"].explode())
    assert sorted([*used, *part(build, "rejects")["source_row"]]) == list(
        range(1, len(results) + 1)
    )

    question = ("condition", "context", "endpoint_key", "first", "second")
    disputed = (
        with_pair(updates).select(pl.col("first_answer").n_unique().over(question) > 1).to_series()
    )
    assert disputed.any()
    assert updates["conflicting_edit"].to_list() == disputed.to_list()

    shuffled = random.Random(0).sample(results, len(results))
    assert table_bytes(build_rows(*shuffled, rules=rules)) == table_bytes(build)

    reseeded = part(build_rows(*results, rules=rules, seed=0), "medkit")
    assert facts(reseeded) == facts(part(build, "medkit"))


def test_mirror_rows_change_nothing(tmp_path):
    def updates(rules, *results):
        """All that the later stages make the 25 columns of."""
        tables = read_tables(find_files(make_snapshot(tmp_path, results)))
        rows = staged_updates(tables, load_rules(rules))
        return (
            rows.select("id", "date", "cited", "group", "endpoint_type", *QUESTION)
            .sort("id")
            .rows()
        )

    results = three_tables()
    plain = updates("corrected", *results)
    assert updates("corrected", *map(mirrored, results)) == plain
    assert updates("corrected", *results, *map(mirrored, results)) == plain
    # The paper rules choose per direction, so they hold only where a pair has one row.
    single = list({(r["study"], r["condition"]): r for r in results}.values())
    assert updates("paper", *single, *map(mirrored, single)) == updates("paper", *single)


def test_the_order_of_every_table_changes_nothing(sample, tmp_path):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "in"))
    for path in folder.glob("*.csv"):
        header, *rows = read_rows(path)
        write_rows(path, [header, *reversed(rows)])
    assert table_bytes(build_release(folder, rules="paper")) == table_bytes(sample)


@pytest.mark.parametrize("threads", ["1", "7"])
def test_same_bytes_whatever_the_threads_and_hash_seed(sample_corrected, tmp_path, threads):
    command = [
        Path(sys.executable).with_name("medkit-build"),
        "--rules",
        "corrected",
        "--out",
        "again",
    ]
    subprocess.run(
        command,
        env=os.environ | {"POLARS_MAX_THREADS": threads, "PYTHONHASHSEED": threads},
        check=True,
    )
    assert contents(tmp_path / "again") == contents(sample_corrected.folder)


def test_writing_and_reading_a_release_loses_nothing(build_rows):
    rng = random.Random(0)

    def nasty():
        return "x{}x".format(
            "".join(rng.choices("ab ,;\"'\n\t{}%<>=\\é≥😀", k=rng.randrange(4, 13)))
        )

    names = ("regimen", "comparator", "condition", "context", "endpoint")
    cells = [{name: nasty() for name in names} for _ in range(40)]
    build = build_rows(*(row(**texts) for texts in cells), row(study="S2", endpoint=""))
    table = part(build, "medkit")
    for texts in cells:
        question = table.filter(context=texts["context"])["closed question 1"].item()
        assert all(text in question for text in texts.values())
    for name in ("", "medkit.csv", "medkit.parquet"):
        assert read_release(build.folder / name).table.equals(table)
