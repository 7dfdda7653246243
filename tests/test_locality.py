"""The columnar draw, against the rule as written."""

import datetime
import hashlib
import random

import polars as pl
import pytest

from medkit_build.facts import LABELS
from medkit_build.stages.partners import draw_partners


def random_updates(count, seed, diseases=8):
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        disease = min(rng.randrange(diseases), rng.randrange(diseases))
        arms = rng.sample(range(max(4, count // 6)), 2)
        rows.append(
            {
                "id": f"u{seed}-{number}",
                "group": f"G{disease % 3}",
                "disease": f"D{disease}",
                "condition": f"D{disease} ({rng.choice('aab')})",
                "date": datetime.date(2000, 1, 1) + datetime.timedelta(rng.randrange(6000)),
                "pmids": ";".join(str(pmid) for pmid in rng.sample(range(count * 2), 2)),
                "regimen": f"T{arms[0]}",
                "comparator": f"T{arms[1]}",
                "endpoint": "OS",
                "answer": rng.choice(LABELS),
                "conflicting_edit": rng.random() < 0.1,
            }
        )
    return pl.DataFrame(rows)


def acceptable(update, rows):
    def pair(row):
        return {row["regimen"], row["comparator"]}

    pool = [
        row
        for row in rows
        if row["condition"] != update["condition"]
        and set(row["pmids"].split(";")).isdisjoint(update["pmids"].split(";"))
        and pair(row) != pair(update)
        and not row["conflicting_edit"]
    ]
    day = update["date"]
    cutoff = day.replace(year=day.year - 3, day=min(day.day, 28) if day.month == 2 else day.day)
    for prefers in (
        lambda row: row["group"] == update["group"],
        lambda row: row["disease"] != update["disease"],
        lambda row: row["date"] <= cutoff,
        lambda row: row["answer"] != update["answer"],
    ):
        preferred = list(filter(prefers, pool))
        pool = preferred if len(preferred) >= 10 else pool
    return {row["id"] for row in pool} or {None}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("count", "diseases"), [(1, 1), (3, 2), (25, 3), (90, 8), (250, 1), (250, 8)]
)
def test_every_partner_is_one_that_the_rule_allows(count, diseases, seed):
    updates = random_updates(count, seed, diseases)
    rows = updates.to_dicts()
    for update, partner in zip(rows, draw_partners(updates, seed), strict=True):
        assert partner in acceptable(update, rows)


def test_partners_are_spread_and_stable():
    updates = random_updates(3030, 0, diseases=30)
    before, after = draw_partners(updates.head(3000), 42), draw_partners(updates, 42).head(3000)
    assert (before != after).mean() < 0.05
    assert before.n_unique() > 1200
    assert before.value_counts()["count"].max() < 30
    assert (before != draw_partners(updates.head(3000), 43)).mean() > 0.8


def with_a_crowd(updates):
    """Nine in ten updates also cite one paper."""
    in_crowd = pl.row_index() % 10 < 9
    return updates.with_columns(
        pl.when(in_crowd).then(pl.col("pmids") + ";999999").otherwise("pmids")
    )


def test_a_crowd_finds_its_partners_outside():
    updates = with_a_crowd(random_updates(200, 1))
    rows = updates.to_dicts()
    for update, partner in zip(rows, draw_partners(updates, 42), strict=True):
        assert partner in acceptable(update, rows)


@pytest.mark.parametrize(
    ("updates", "digest_in_version_1_0"),
    [
        (random_updates(90, 90), "aeda4357449c"),
        (random_updates(3000, 3000, diseases=30), "707deed1258d"),
        (with_a_crowd(random_updates(800, 1)), "24c6d6c9ee84"),
    ],
)
def test_the_draw_never_changes(updates, digest_in_version_1_0):
    partners = str(draw_partners(updates, 42).to_list())
    assert hashlib.sha256(partners.encode()).hexdigest().startswith(digest_in_version_1_0)
