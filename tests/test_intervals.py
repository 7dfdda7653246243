"""How often the 95% intervals hold the truth, how wide they are and what they detect."""

import numpy as np
import polars as pl
import pytest

from medkit_build.evaluate.scoring.intervals import DIFFERENCE, NET, SHARE, interval

TRIALS = 1000
# The number of probes in each study.
DESIGNS = {
    "5 studies": [4] * 5,
    "30 studies": [1] * 20 + [2] * 7 + [3] * 3,
    "60 studies": [1, 1, 2] * 20,
    "one study of 26 among 86 probes": [26, *[2] * 10, *[1] * 40],
}


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def studies_of(design):
    return np.repeat(np.arange(len(DESIGNS[design])), DESIGNS[design])


def simulate(studies, accuracy, likeness, generator):
    """With probability `likeness`, a probe has its study's mark, and otherwise one of its own."""
    shared = (generator.random((TRIALS, studies.max() + 1)) < accuracy)[:, studies]
    own = generator.random(shared.shape) < accuracy
    return np.where(generator.random(shared.shape) < likeness, shared, own).astype(float)


def bounds(scale, marks, **clusters):
    rows = pl.DataFrame(
        {
            "trial": np.repeat(np.arange(TRIALS), marks.shape[1]),
            "mark": marks.ravel(),
            **{name: np.tile(values, TRIALS) for name, values in clusters.items()},
        }
    )
    return rows.group_by("trial").agg(ci=interval(pl.col("mark"), scale))["ci"].to_numpy().T


def coverage(low, high, truth):
    return ((low <= truth) & (truth <= high)).mean()


def excess_width(low, high, marks):
    """The mean width over that of an interval which knows the true standard error."""
    return (high - low).mean() / (2 * 1.96 * marks.mean(axis=1).std())


@pytest.mark.parametrize(
    ("design", "widest"), list(zip(DESIGNS, (2.1, 1.2, 1.1, 1.5), strict=True))
)
def test_coverage_and_width(design, widest, generator):
    studies, covered, widths = studies_of(design), [], []
    for likeness in (0, 0.7, 1):
        for accuracy in (0.03, 0.5, 0.8, 0.97):
            post = simulate(studies, accuracy, likeness, generator)
            gain = post - simulate(studies, 0.35, likeness, generator)
            for scale, marks, truth in (
                (SHARE, post, accuracy),
                (DIFFERENCE, gain, accuracy - 0.35),
            ):
                low, high = bounds(scale, marks, cluster=studies)
                covered.append(coverage(low, high, truth))
                if accuracy == 0.5:
                    widths.append(excess_width(low, high, marks))
    print(f"{design}: {min(covered):.1%} to {max(covered):.1%}, width up to {max(widths):.2f}")
    assert min(covered) >= 0.92
    assert max(widths) <= widest


def test_a_small_gain_is_detected_about_as_often_as_by_a_cluster_bootstrap(generator):
    studies = studies_of("30 studies")
    gains = simulate(studies, 0.1, 0, generator)
    draws = generator.multinomial(30, [1 / 30] * 30, 1000)[:, studies]
    by_bootstrap = (np.quantile(gains @ draws.T, 0.025, axis=1) > 0).mean()
    for scale in (DIFFERENCE, NET):
        low, high = bounds(scale, gains, cluster=studies, control_cluster=np.arange(43))
        print(f"{(low > 0).mean():.1%} against {by_bootstrap:.1%}")
        assert (low > 0).mean() >= by_bootstrap - 0.07 > 0.45
        assert coverage(low, high, 0.1) >= 0.94


@pytest.mark.parametrize("changed", [0.05, 0.1, 0.2, 0.5])
def test_changes_that_go_both_ways_are_seldom_taken_for_a_gain(changed, generator):
    studies = studies_of("30 studies")
    signs = 2 * simulate(studies, 0.5, 0.7, generator) - 1
    marks = signs * simulate(studies, changed, 0.7, generator)
    assert coverage(*bounds(DIFFERENCE, marks, cluster=studies), 0) >= 0.94


@pytest.mark.parametrize(
    ("controls", "widest"),
    [
        pytest.param(np.arange(80, 160), 1.15, id="never taught"),
        pytest.param(np.arange(80) % 12 + 80, 1.3, id="shared"),
        pytest.param((np.arange(80) + 7) % 80, 1.7, id="taught later"),
    ],
)
@pytest.mark.parametrize("net", [0, 0.4])
def test_the_net_gain(controls, widest, net, generator):
    studies = np.concatenate([studies_of("60 studies"), studies_of("60 studies") + 60])
    pre, post, untaught = (
        simulate(studies, accuracy, 0.7, generator) for accuracy in (0.35, 0.5 + net, 0.5)
    )
    marks = (post - pre)[:, :80] - (untaught - pre)[:, controls]
    low, high = bounds(NET, marks, cluster=studies[:80], control_cluster=studies[controls])
    print(f"{coverage(low, high, net):.1%}, width {excess_width(low, high, marks):.2f}")
    assert coverage(low, high, net) >= 0.93
    assert excess_width(low, high, marks) <= widest


def test_many_independent_marks_get_about_the_textbook_interval():
    rows = pl.DataFrame({"cluster": range(1000), "mark": [0.0, 1.0] * 500})
    found = rows.select(interval(pl.col("mark"), SHARE)).item().to_list()
    assert found == pytest.approx([0.469, 0.531], abs=0.001)


def test_marks_that_are_all_alike_still_leave_doubt():
    rows = pl.DataFrame({"cluster": range(30), "mark": 0.0})
    found = rows.select(interval(pl.col("mark"), DIFFERENCE)).item().to_list()
    assert found == pytest.approx([-0.11, 0.11], abs=0.01)


@pytest.mark.parametrize("marks", [[0.0, 1.0], [None, None]])
def test_one_study_gives_no_interval(marks):
    rows = pl.DataFrame({"cluster": [1, 1], "mark": marks})
    assert rows.select(interval(pl.col("mark"), SHARE)).item() is None
    assert rows.group_by("cluster").agg(ci=interval(pl.col("mark"), SHARE))["ci"].is_null().all()
