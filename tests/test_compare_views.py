"""How `compare` and `score` are shown: as text in each format, and as a page in a real browser."""

import csv
import io
import shutil
import statistics
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest
from known_methods import Constant, Gambler, Parrot
from playwright.sync_api import sync_playwright

from medkit_build import Selection, compare_experiments, run_experiment
from medkit_build.cli.evaluate.compare import comparison_text
from medkit_build.evaluate.comparison.tables import shared_name, telling_names

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
AWKWARD = "=_a_b|<i>&$[x](y)"
LONG = "llama-3.1-8b-instruct_{}_lr5e-4_epochs10_weekly_seed{}"
METHODS = {
    "ft_layer21": (Constant, {}),
    "lora_rank8": (Parrot, {"span": 1}),
    "lora_rank64": (Parrot, {}),
    "random_rank0": (Gambler, {}),
}


@pytest.fixture(scope="module")
def runs(sample, tmp_path_factory):
    """Four methods with two seeds each, and then one run in other batches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("runs"))
        run = partial(
            run_experiment,
            sample.folder,
            selection=Selection(since="2023-10-01", conflicts="none"),
            retention_every=3,
            probes=["closed", "operational"],
        )
        folders = [
            run(method, LONG.format(name, seed), options=options, seed=seed, by="quarterly")
            for name, (method, options) in METHODS.items()
            for seed in (1, 2)
        ]
        return [folder.resolve() for folder in (*folders, run(Parrot, "monthly", by="monthly"))]


def markdown_rows(text):
    heading, _, *rows = (line[2:-2].split(" | ") for line in text.split("\n\n")[0].splitlines())
    return [dict(zip(heading, row, strict=True)) for row in rows]


def test_the_net_gain_leads_and_no_row_is_unscored(runs, cli):
    printed = cli("medkit-eval", "compare", runs[4], "--format", "markdown").out
    rows = markdown_rows(printed)
    assert list(rows[0])[:6] == ["probe", "run", "n", "net gain", "delta", "control"]
    assert rows[0]["net gain"].startswith("+100.0% [+")
    assert "operational" not in [row["probe"] for row in rows]
    assert "need a judge (operational)" in printed and printed.count("net gain: ") == 1


def test_what_a_reader_must_know_is_said_in_every_format(runs, caplog):
    torn = shutil.copytree(runs[4], "torn")
    Path(torn, "final.jsonl").write_text("")
    comparison = compare_experiments([runs[0], torn, runs[8]], names=["flat", "torn", "other"])
    missing = len((runs[4] / "final.jsonl").read_bytes().splitlines())
    for form, wide in (("table", None), ("markdown", "net"), ("latex", None), ("csv", "net")):
        shown = comparison_text(comparison, form, wide)
        said = caplog.text if form == "csv" else shown
        assert f"In torn: missing replies, which count as wrong: {missing}." in said
        assert 'In flat: nearly one label for everything: 100% "superior" at pre' in said
        assert "not paired with flat, since these differ: --by" in said


def test_wide_has_the_mean_and_spread_of_each_method(runs):
    comparison = compare_experiments([*runs[4:8], runs[0]])
    text = partial(comparison_text, comparison)
    gamblers = [run["probes"]["update"] for run in comparison["runs"][2:4]]
    nets, posts = ([run[key] for run in gamblers] for key in ("net", "post"))
    rows = markdown_rows(text("markdown", "net"))
    assert [(row["method"], row["seeds"]) for row in rows] == [
        ("lora rank64", "2"),
        ("random rank0", "2"),
        ("ft layer21 seed1", "1"),
    ]
    cell = f"{100 * statistics.mean(nets):+z.1f} ± {100 * statistics.stdev(nets):.1f}"
    assert [row["update"] for row in rows] == ["+100.0 ± 0.0", cell, "+0.0"]
    assert cell.replace("±", r"$\pm$") in text("latex", "net")
    row = list(csv.DictReader(io.StringIO(text("csv", "post"))))[1]
    assert [float(row["update"]), float(row["update sd"])] == pytest.approx(
        [statistics.mean(posts), statistics.stdev(posts)], abs=1e-4
    )


def test_every_format_keeps_a_name_as_text(runs, cli):
    comparison = compare_experiments(runs[:1], names=[AWKWARD])
    for wide in (None, "post"):
        text = partial(comparison_text, comparison, wide=wide)
        # Once at least in the table, and once in the note on its one label.
        assert text("markdown").count(r"=\_a_b\|\<i>\&\$[x\](y)") >= 2
        assert r"=\_a\_b\textbar{}\textless{}i\textgreater{}\&\${[}x](y) &" in text("latex")
        assert all(line.startswith("%") for line in text("latex").splitlines() if AWKWARD in line)
        assert list(csv.reader(io.StringIO(text("csv"))))[1][0] == f"'{AWKWARD}"
    options = ("--wide", "--cells", "post", "--report", "page.html", "--figures", "figures")
    shown = cli("medkit-eval", "compare", runs[0], "--name", AWKWARD, "--format", "csv", *options)
    assert shown.out == comparison_text(comparison, "csv", "post") + "\n"
    assert "<i>" not in Path("page.html").read_text()
    for name in ("gain", "retention"):
        assert AWKWARD in ElementTree.parse(f"figures/{name}.svg").getroot().itertext()


def test_wrong_options_are_refused(runs, cli, sample):
    release = shutil.copytree(sample.folder, Path("release"))
    refused = cli("medkit-eval", "compare", runs[0], "--report", release / "report.html")
    assert refused.code == 2 and "would overwrite" in refused.err
    for options in (["--report", "post.jsonl"], ["--format", "pdf"], ["--cells", "gain"]):
        assert cli("medkit-eval", "compare", runs[0], *options).code == 2


def test_runs_with_nothing_scored_still_get_a_table_and_a_page(sample, cli):
    options = {
        "selection": Selection(since="2023-10-01"),
        "by": "quarterly",
        "probes": ["locality"],
    }
    folder = run_experiment(sample.folder, Parrot, "open", **options)
    for options in ([], ["--wide", "--format", "latex"], ["--report", "page.html"]):
        shown = cli("medkit-eval", "compare", folder, *options)
        assert shown.code == 0 and "need a judge (locality)" in shown.out
    assert "need a judge" in Path("page.html").read_text()


def test_a_run_with_no_controls_shows_its_delta_and_says_so(cli):
    [record] = sorted(Path(__file__).parent.glob("fixtures/release-1.1/**/experiment.json"))[:1]
    shown = cli("medkit-eval", "compare", record.parent, "--wide", "--report", "page.html").out
    assert "update (delta)" in shown and "updates with no control" in shown
    assert "Delta by probe" in Path("page.html").read_text()


def test_score_shows_missing_replies_and_one_label(sample, runs, cli):
    lines = (runs[0] / "pre.jsonl").read_text().splitlines()
    Path("some").write_text("\n".join([line for line in lines if ':update"' in line][1:]))
    selection = ("--since", "2023-10-01", "--conflicts", "none")
    shown = cli("medkit-eval", "score", sample.folder, *selection, "--post", "some").out
    heading, update = (line.split() for line in shown.splitlines()[:2])
    assert (heading[-1], update[-1]) == ("missing", "1")
    assert "Nearly one label" in shown and "does not answer them: lexical_a" in shown


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["none", "lora_seed1"], ["none", "lora_seed1"]),
        (["gemma-3-instruct-lora-rank8", "gemma-3-instruct-lora-rank16"], ["rank8", "rank16"]),
        (["LoRA with rehearsal, rank 8", "LoRA with rehearsal, rank 16"], None),
        # Nothing would be left of the first, or nothing would tell the two apart.
        (["gemma_3_instruct_lora_weekly", "gemma_3_instruct_lora_weekly_b"], None),
        (["gemma_instruct_weekly_ft_lora", "gemma_instruct_weekly_lora_ft"], None),
        (
            ["gemma_instruct_rank_8_epochs_4", "gemma_instruct_rank_4_epochs_4"],
            ["rank_8", "rank_4"],
        ),
    ],
)
def test_a_name_is_shortened_only_where_that_loses_nothing(names, short):
    assert telling_names(names) == (short or names)
    assert shared_name(["last-label_seed_1", "last-label_seed_2"]) == "last-label"


# What leaves the screen, or its cell, other than in a table that scrolls; and the smallest text.
MEASURE = """() => {
  const box = (element) => element.getBoundingClientRect();
  const shown = [...document.querySelectorAll("main *:not(.scrolls *)")].filter((e) => box(e).width);
  const limit = (e) => Math.min(innerWidth, box(e.closest("td, figure") ?? document.body).right);
  const texts = shown.filter((e) => !e.children.length && e.textContent.trim());
  const size = (e) => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM?.().a ?? 1);
  return {
    outside: shown.filter((e) => box(e).left < 0 || box(e).right > limit(e) + 1).map((e) => e.outerHTML),
    smallest: Math.min(...texts.map(size)),
    width: document.documentElement.scrollWidth,
  };
}"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_the_page_with_eight_long_names(runs):
    compared = compare_experiments(runs[:8], report="page.html")["runs"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page(offline=True)
        page.goto(Path("page.html").resolve().as_uri())
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            measured = page.evaluate(MEASURE)
            assert (measured["outside"], measured["width"]) == ([], width)
            assert measured["smallest"] >= 12
        table = page.locator(".answer").bounding_box()
        assert table["y"] + table["height"] <= 800

        ranked = sorted(compared, key=lambda run: -run["closed"]["net"])
        short = dict(zip(runs, telling_names([folder.name for folder in runs[:8]]), strict=False))
        assert short[runs[2]] == "lora rank8 seed1"
        for row, run in zip(page.locator(".answer tbody tr").all(), ranked, strict=True):
            assert short[runs[0].with_name(run["name"])] in row.locator("th").inner_text()
            cells = [
                float(text.replace("\u2212", "-")) for text in row.locator("b").all_inner_texts()
            ]
            closed = run["closed"]
            assert [cells[0], cells[1], cells[-1]] == pytest.approx(
                [
                    100 * closed["net"],
                    100 * run["probes"]["update"]["net"],
                    100 * (closed["post"] - closed["final"]),
                ],
                abs=0.051,
            )
        assert short[runs[0].with_name(ranked[0]["name"])] in page.locator(".verdict").inner_text()
        assert len(set(page.locator(".answer .mark").all_inner_texts())) == 8
        assert page.locator("figure").count() == 8
        assert (
            str(compared[0]["retention"][-1]["date"]) in page.locator("figure").first.inner_text()
        )
        assert "one label" in page.locator("#cautions").inner_text()
        assert page.locator("table, .probe").filter(has_text="operational").count() == 0
        terms = page.locator("dt").all_inner_texts()
        assert len(terms) == len(set(terms)) and {"net gain", "forgotten", "guesser"} <= set(terms)
