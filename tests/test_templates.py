import polars as pl
import pytest
from support import ROOT, part, row

from medkit_build import MedkitError, build_release
from medkit_build.prompts.templating import Templates
from medkit_build.prompts.wording import template_wording


@pytest.fixture
def templates(tmp_path):
    def write(name, text):
        path = tmp_path / "mine" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return tmp_path / "mine"

    return write


@pytest.fixture
def prompts(sample):
    """By probe, the prompts of an update of the sample with some values changed. It needs no build."""

    def render(folder, **values):
        update = part(sample, "updates").head(1)
        update = update.with_columns(pl.lit(value).alias(name) for name, value in values.items())
        return update.select(**template_wording(Templates(folder))).row(0, named=True)

    return render


@pytest.mark.parametrize("name", ["update.j2", "probes/update.j2"])
def test_one_template_is_overridden(prompts, templates, name):
    asked = prompts(templates(name, "{{ condition }}?\n"), condition="Melanoma", regimen="Alphamab")
    assert asked["update"] == "Melanoma?"
    assert "Alphamab" in asked["lexical_a"]


def test_templates_may_look_at_values(prompts, templates):
    folder = templates("_role.j2", '{{ condition | upper }}{% if "PFS" == endpoint %}!{% endif %}')
    for endpoint, opening in {"OS": "MELANOMA\n", "PFS": "MELANOMA!\n"}.items():
        asked = prompts(folder, condition="Melanoma", endpoint=endpoint)
        assert asked["compositional"].startswith(opening)


DETAIL = "{{ id }} {{ biomarker }} {{ regimen }}={{ regimen_modifier }} {{ estimate }} {{ fold }}"


def test_templates_get_the_detail_of_the_update_or_of_its_partner(build_rows, templates):
    templates("update.j2", DETAIL)
    build = build_rows(
        row(biomarker="BRAF", r_modifier="weekly", c_modifier="daily", estimate="0.5"),
        row(study="S2", condition="Colon cancer", regimen="C", comparator="D"),
        templates=templates("locality.j2", DETAIL),
    )
    updates, table = part(build, "updates"), part(build, "medkit")
    expected = updates.select(pl.all().exclude(pl.List(pl.Int64), pl.List(pl.String)).cast(str))
    expected = [
        "{id} {biomarker} {regimen}={regimen_modifier} {estimate} {fold}".format(**update)
        for update in expected.fill_null("").to_dicts()
    ]
    assert "BRAF" in expected[0]
    assert table["closed question 1"].to_list() == expected
    assert table["locality_question"].to_list() == expected[::-1]


def test_a_copy_of_all_bundled_templates_changes_nothing(sample):
    copied = build_release(templates=ROOT / "templates")
    assert part(copied, "medkit").equals(part(sample, "medkit"))


@pytest.mark.parametrize("build", ["sample", "sample_corrected"])
def test_the_update_probe_holds_the_subject_of_an_edit_once(request, build):
    table = part(request.getfixturevalue(build), "medkit")
    question = pl.col("closed question 1")
    subject = pl.format("{} compared to {}", "regimen", "comparator")
    assert table.select(question.str.count_matches(subject, literal=True).eq(1).all()).item()
    assert table.select(question.str.count_matches("compared to").eq(1).all()).item()


def test_source_text_stays_text(prompts):
    name = "{{x}} {% raw %} \0endpoint\0 <b>"
    assert name in prompts(None, regimen=name)["update"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("update.j2", "{{ regimin }}", "'regimin' is undefined"),
        ("update.j2", "{{ regimin | upper }}", "'regimin' is undefined"),
        ("update.j2", "\n{% if %}", "update.j2, line 2"),
        ("update.j2", '{% include "gone.j2" %}', "needs gone.j2"),
        ("update.j2", " ", "no empty prompt"),
        ("updaet.j2", "x", "overrides no template"),
        ("judge/open.j2", "x", "a build never uses"),
        ("report/_story.js.j2", "x", "this version's report"),
        ("report/_browse.html.j2", "x", "this version's report"),
        ("card/README.md.j2", "{{ nothing }}", "'nothing' is undefined"),
    ],
)
def test_a_bad_template_is_named(build_rows, templates, name, text, message):
    with pytest.raises(MedkitError, match=message):
        build_rows(row(), templates=templates(name, text))


@pytest.mark.parametrize("name", ["report/report.html.j2", "report/report.js.j2"])
def test_a_copy_from_version_1_0_is_refused(build_rows, templates, name):
    stored = ROOT / "tests/fixtures/format-1/templates" / name
    with pytest.raises(MedkitError, match=f"{name} does not fit this version's report"):
        build_rows(row(), templates=templates(name, stored.read_text(encoding="utf-8")))


@pytest.mark.parametrize("text", ["{{ regimin | upper }}", '{{ "{x}".format(regimen) }}'])
def test_a_fault_in_one_row_is_one_line(build_rows, templates, text):
    with pytest.raises(MedkitError, match=r"\ATemplate probes/update.j2: .* the template\.\Z"):
        build_rows(row(), templates=templates("update.j2", text))


def test_an_overridden_probe_wins_over_recovered_wording(build_rows, templates, sample, caplog):
    templates("_role.j2", "Mine")
    folder = templates("update.j2", "{{ condition }}?")
    table = part(build_rows(row(), templates=folder, wording=sample.folder), "medkit")
    assert table["closed question 1"].item() == "Melanoma?"
    assert "Mine" not in table["closed question 2"].item()
    assert "_role has no effect" in caplog.text
