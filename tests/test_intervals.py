"""How often the 95% intervals hold the truth, in a seeded simulation."""

import numpy as np
import polars as pl
import pytest

from medkit_build.evaluate.scoring.intervals import difference_interval, mean_interval

TRIALS = 1000
# The number of probes in each study.
DESIGNS = {
    "5 studies": [4] * 5,
    "60 studies": [1, 1, 2] * 20,
    "one study of 26 among 86 probes": [26, *[2] * 10, *[1] * 40],
}


def simulate(sizes, accuracy, likeness, generator):
    """With probability `likeness`, a probe has its study's mark, and otherwise one of its own."""
    cluster = np.repeat(np.arange(len(sizes)), sizes)
    shared = (generator.random((TRIALS, len(sizes))) < accuracy)[:, cluster]
    own = generator.random(shared.shape) < accuracy
    return np.where(generator.random(shared.shape) < likeness, shared, own).astype(float), cluster


def coverage(interval, marks, cluster, truth):
    rows = pl.DataFrame(
        {
            "trial": np.repeat(np.arange(TRIALS), len(cluster)),
            "cluster": np.tile(cluster, TRIALS),
            "mark": marks.ravel(),
        }
    )
    bounds = interval(rows, pl.col("mark"), ["trial"])["ci"]
    return ((bounds.list.first() <= truth) & (truth <= bounds.list.last())).mean()


@pytest.mark.parametrize("design", DESIGNS)
def test_coverage(design):
    generator = np.random.default_rng(0)
    covered = []
    for likeness in (0, 0.7, 1):
        for accuracy in (0.03, 0.5, 0.8, 0.97):
            post, cluster = simulate(DESIGNS[design], accuracy, likeness, generator)
            pre, _ = simulate(DESIGNS[design], 0.35, likeness, generator)
            covered.append(coverage(mean_interval, post, cluster, accuracy))
            covered.append(coverage(difference_interval, post - pre, cluster, accuracy - 0.35))
    print(f"{design}: {min(covered):.1%} to {max(covered):.1%}")
    assert min(covered) >= 0.92


def test_many_independent_marks_get_about_the_textbook_interval():
    rows = pl.DataFrame({"cluster": range(1000), "mark": [0.0, 1.0] * 500})
    bounds = mean_interval(rows, pl.col("mark"))["ci"].item().to_list()
    assert bounds == pytest.approx([0.469, 0.531], abs=0.001)


def test_one_study_gives_no_interval():
    rows = pl.DataFrame({"cluster": [1, 1], "mark": [0.0, 1.0]})
    assert mean_interval(rows, pl.col("mark"))["ci"].item() is None
