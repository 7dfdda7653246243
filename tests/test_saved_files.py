"""Tables as people really save them."""

import csv
import datetime
import gzip
import json
import shutil
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from support import SAMPLE, make_snapshot, part, read_rows, row, staged_updates, write_rows

from medkit_build import MedkitError, build_release, read_release
from medkit_build.base import tables
from medkit_build.release.read import read_bare_table
from medkit_build.rules.model import load_rules
from medkit_build.sources.hemonc import find_files, own_documents, read_source, read_tables


def dialect(**settings):
    return lambda path: write_rows(path, read_rows(path), **settings)


def rows(change):
    return lambda path: write_rows(path, change(read_rows(path)))


def raw(change):
    return lambda path: path.write_bytes(change(path.read_bytes()))


def cells(names, change):
    def apply(table):
        header, *records = table
        return [
            header,
            *(
                [change(c) if n in names else c for n, c in zip(header, r, strict=True)]
                for r in records
            ),
        ]

    return rows(apply)


def dates(layout):
    return cells({"date", "pub.date"}, lambda day: layout.format(datetime.date.fromisoformat(day)))


def spaced(path):
    lines = (
        ", ".join('"' + cell.replace('"', '""') + '"' for cell in record)
        for record in read_rows(path)
    )
    path.write_text("\n".join(lines), encoding="utf-8")


SAME = {
    "semicolons": dialect(delimiter=";"),
    "tabs": dialect(delimiter="\t"),
    "all quoted": dialect(quoting=csv.QUOTE_ALL),
    "space after commas": spaced,
    "byte-order mark": raw(lambda data: b"\xef\xbb\xbf" + data),
    "windows": raw(lambda data: data.replace(b"\n", b"\r\n")),
    "old mac": raw(lambda data: data.replace(b"\n", b"\r")),
    "title": raw(lambda data: b'Export of "HemOnc, March; 2026\n\n' + data),
    "header case": rows(lambda t: [[f" {name.upper()} " for name in t[0]], *t[1:]]),
    "empty rows": rows(lambda t: [*t[:3], [], [""] * len(t[0]), ["  "], *t[3:], []]),
    "trailing comma": rows(lambda t: [t[0], *([*record, ""] for record in t[1:])]),
    "header alone has a trailing comma": rows(lambda t: [[*t[0], ""], *t[1:]]),
    "notes under no name": rows(lambda t: [[*t[0], ""], *([*r, "note"] for r in t[1:])]),
    "mixed line ends": raw(lambda data: data.replace(b"\n", b"\r\n", 5)),
    "a column twice": rows(lambda table: [[*record, record[0]] for record in table]),
    "bad bytes in an unused column": lambda path: (
        rows(lambda table: [[*record, "<bad>"] for record in table])(path),
        raw(lambda data: data.replace(b"<bad>", b"caf\xe9 \x96"))(path),
    ),
    "header on two lines": rows(lambda t: [["my\nnote", *t[0]], *(["x", *r] for r in t[1:])]),
    "comma in a name": lambda path: write_rows(
        path, [[*record, "notes, mine"] for record in read_rows(path)], delimiter=";"
    ),
    "end-of-file mark": raw(lambda data: data + b"\x1a"),
    "padded": cells({"study", "regimen", "answer"}, " {} ".format),
    "float pmids": cells(
        {"pmid", "pmids"}, lambda ids: ";".join(f"{pmid}.0" for pmid in ids.split(";"))
    ),
    "flag case": cells({"conflicting_edit"}, str.upper),
    "american": dates("{0.month}/{0.day}/{0.year}"),
    "european": dates("{:%d/%m/%Y}"),
    "dotted": dates("{:%d.%m.%Y}"),
    "midnight": dates("{} 00:00:00"),
    "american midnight": dates("{:%m/%d/%Y} 12:00:00 AM"),
    "month names": dates("{:%d %b %Y}"),
    "month first": dates("{:%B %d, %Y}"),
}


def tables_in(folder):
    return read_tables(find_files(folder))


def everything(folder):
    files = find_files(folder)
    read = read_tables(files)
    table = read_source("documents", files["documents"])
    documents = own_documents(files["documents"], table, read.references["pmid"])
    return [
        frame.rows() if isinstance(frame, pl.DataFrame) else frame
        for frame in (*vars(read).values(), documents)
    ]


@pytest.fixture(scope="module")
def clean():
    return everything(SAMPLE)


@pytest.mark.parametrize("variant", SAME)
def test_snapshot_reads_the_same(tmp_path, clean, variant):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "in"))
    for path in folder.glob("*.csv"):
        SAME[variant](path)
    assert everything(folder) == clean


@pytest.mark.parametrize("variant", SAME)
def test_release_reads_the_same(sample, tmp_path, variant):
    path = write_rows(tmp_path / "medkit.csv", read_rows(sample.folder / "medkit.csv")[:21])
    SAME[variant](path)
    assert read_bare_table([path]).equals(part(sample, "medkit").head(20))


@pytest.mark.parametrize(
    ("pmid", "days", "message"),
    [
        (1, ["01/02/2020", "03/04/2021"], r"refs.csv, record 1.*01/02/2020.*ambiguous.*YYYY-MM-DD"),
        (1, ["2020-01-01", "soon"], r"refs.csv, record 2: pub.date 'soon'.*YYYY-MM-DD"),
        (1, ["13/01/2020", "01/13/2020"], "orders day and month"),
        (1, ["1/13/20"], "four-digit year"),
        (1, ["43831"], "four-digit year"),
        ("3.00E+07", ["2020-01-01"], "spreadsheet"),
        ("PMC12", ["2020-01-01"], "not a PMID"),
    ],
)
def test_doubtful_references_name_their_cause(tmp_path, pmid, days, message):
    references = [("S1", "Melanoma", pmid, day) for day in days]
    with pytest.raises(MedkitError, match=message):
        tables_in(make_snapshot(tmp_path, [row()], references))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (Path.unlink, "no results table.*study_results.csv"),
        (raw(lambda data: b""), "Found: nothing"),
        (
            raw(lambda data: data.replace(b"efficacy", b"outcome")),
            "(?s)lacks efficacy.*Wanted:.*Found:.*outcome",
        ),
        (raw(lambda data: data.decode().encode("utf-16")), "UTF-8"),
        (raw(lambda data: data + b'S2,"Melan'), "record 2.*cut off"),
        (
            raw(lambda data: data + b"S2,Melanoma,Adjuvant therapy"),
            "results.csv, record 2: it has fewer fields",
        ),
        (rows(lambda table: [table[0], ["1", *table[1]]]), "row.names = FALSE"),
        (
            raw(lambda data: data.replace(b"Alphamab", b"A,B").replace(b",\n", b",x\n")),
            "record 1: it has more fields",
        ),
        (raw(lambda data: data.replace(b"S1", b"2.00E+07")), "spreadsheet"),
        (raw(lambda data: data.replace(b"Alphamab", b"A" * 20_000)), "over the limit"),
        (
            raw(lambda data: data.replace(b"Alphamab", "Panitumumáb".encode("cp1252"))),
            "results.csv, record 1: regimen has bytes that are not UTF-8",
        ),
        (
            rows(lambda table: [[*table[0], "Efficacy"], [*table[1], "Shorter OS"]]),
            r"columns for efficacy differ: efficacy \(column 6\), Efficacy \(column \d+\)",
        ),
    ],
)
def test_damaged_results_name_their_cause(tmp_path, damage, message):
    folder = make_snapshot(tmp_path / "in", [row()])
    damage(folder / "study_results.csv")
    with pytest.raises(MedkitError, match=message):
        tables_in(folder)


def test_results_without_rows_are_refused(build_rows):
    with pytest.raises(MedkitError, match="no rows"):
        build_rows()


def test_odd_but_valid_cells_reach_the_release(tmp_path, caplog):
    odd = row(study="007", regimen="Alph\ufffdmab", endpoint="", endpoint_type="")
    # Only the first is sound, and no result needs the others.
    references = [
        ("007", "Melanoma", 1, "2001-01-01"),
        ("007", "Melanoma", "N/A", "in press"),
        ("007", "Melanoma", 2, "null"),
        ("Other", "Melanoma", "PMC1", "2024-05"),
    ]
    build = build_release(make_snapshot(tmp_path / "in", [odd], references))
    [update] = part(build, "updates").to_dicts()
    assert (update["study"], update["pmids"], update["date"]) == ("007", "1", "2001-01-01")
    assert odd["regimen"] in (update["regimen"], update["comparator"])
    assert "UTF-8" not in caplog.text


@pytest.mark.parametrize(
    "cell", [b"A" * 6_000_000, b'"' + b"A line.\n" * 1_500_000 + b'"'], ids=["line", "lines"]
)
def test_a_packed_table_with_a_huge_cell_is_refused(tmp_path, cell):
    folder = make_snapshot(tmp_path / "in", [row()], documents=False)
    (folder / "docs.csv.gz").write_bytes(gzip.compress(b"pmid,doc\n1001," + cell + b"\n", 1))
    with pytest.raises(MedkitError, match=r"docs.csv.gz.* record .*over the limit"):
        read_source("documents", find_files(folder)["documents"])


@pytest.mark.parametrize("other", ["ref.table.csv", "refs.tsv", "Tables/refs.csv"])
def test_two_files_for_one_table_must_agree(tmp_path, other):
    folder = make_snapshot(tmp_path / "in", [row()])
    (folder / "Tables").mkdir()
    header, record = read_rows(folder / "refs.csv")
    write_rows(folder / other, [header, record], delimiter="\t")
    assert tables_in(folder).references.height == 1
    write_rows(folder / other, [header, [*record[:-1], "1999-01-01"]], delimiter="\t")
    with pytest.raises(MedkitError, match=f"files for references differ.*{other}"):
        tables_in(folder)


@pytest.mark.parametrize(
    ("name", "header", "key", "unused"),
    [
        ("efficacy", ("efficacy_raw", "efficacy_std"), "Longer OS", "Similar OS"),
        ("stage", ("stage_raw", "stage_std"), "Early", "Late"),
        ("docs", ("pmid", "doc"), 1001, 5),
    ],
)
def test_a_key_that_is_used_has_one_value(tmp_path, name, header, key, unused):
    folder = make_snapshot(tmp_path / "in", [row()], stages=[("S1", "Melanoma", "Early")])
    entries = [header, (key, "Superior"), (key, "Superior"), (unused, "One"), (unused, "Other")]
    write_rows(folder / f"{name}.csv", entries)
    assert [(key, "Superior")] in everything(folder)
    write_rows(folder / f"{name}.csv", [*entries, (key, "Inferior")])
    with pytest.raises(MedkitError, match=f"{name}.csv has several entries for .*{key}"):
        everything(folder)


@pytest.mark.parametrize(
    ("estimate", "figure", "expected"),
    [
        ("0.64", "1,095", 1095),
        ("0.64", "1.095", 1.095),
        ("0.64", "18,4", 18.4),
        ("0,64", "1,095", 1.095),
        ("0,645", "1,095", 1.095),
        ("0,64", "1.095", None),
        ("", "1,095", None),
    ],
)
def test_a_tables_other_numbers_decide_on_thousands(tmp_path, estimate, figure, expected):
    result = row(estimate=estimate, **{"metric.num.this.arm": figure})
    folder = make_snapshot(tmp_path, [result])
    if expected:
        assert tables_in(folder).results["regimen_figure"].item() == expected
    else:
        with pytest.raises(MedkitError, match=r"record 1: .*decimals and with thousands"):
            tables_in(folder)


def test_a_study_that_is_merged_over_its_papers_keeps_them_all(tmp_path):
    papers = [("S1", "Melanoma", 2, "2004-01-01"), ("", "", 1, "2001-01-01")]
    folder = make_snapshot(tmp_path / "in", [row()], papers)
    with pytest.raises(MedkitError, match=r"refs.csv, record 2: study is empty.*merged"):
        tables_in(folder)
    (folder / "refs.csv").unlink()
    with xlsxwriter.Workbook(folder / "refs.xlsx", {"default_date_format": "d/m/yy"}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B2:E2", "References")
        sheet.write_row("B3", ["study", "condition", "pmid", "pub.date"])
        sheet.merge_range("B4:B5", "S1")
        sheet.merge_range("C4:C5", "Melanoma")
        sheet.write_row("D4", [2, datetime.date(2004, 1, 1)])
        sheet.write_row("D5", [1, datetime.date(2001, 1, 1)])
    assert tables_in(folder).references.rows() == [
        ("S1", "Melanoma", 2, datetime.date(2004, 1, 1)),
        ("S1", "Melanoma", 1, datetime.date(2001, 1, 1)),
    ]


def test_reading_leaves_the_process_settings_alone(clean):
    assert csv.field_size_limit() == 131072


def test_a_huge_table_is_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 100)
    with pytest.raises(MedkitError, match="larger than the limit"):
        build_release()


@pytest.mark.parametrize("name", ["stage.xlsx", "stage.parquet"])
def test_a_corrupt_binary_table_is_named(tmp_path, name):
    folder = make_snapshot(tmp_path / "in", [row()])
    (folder / name).write_bytes(b"not a table")
    with pytest.raises(MedkitError, match=f"{name} cannot be read"):
        tables_in(folder)


def test_a_release_with_a_bad_label_is_refused(sample, tmp_path):
    path = Path(shutil.copy(sample.folder / "medkit.csv", tmp_path))
    cells({"answer"}, lambda _: "better")(path)
    with pytest.raises(MedkitError, match=r"record 1.*answer 'better'"):
        read_release(path)


def dates_and_conditions(folder, rules):
    updates = staged_updates(tables_in(folder), load_rules(rules))
    return updates.select(pl.col("date").cast(pl.String), "condition").sort("date").rows()


@pytest.mark.parametrize(
    "names", [("s 1", "Melanoma."), ("S-1", "Mélanoma"), ("Ś\u00a01", "Melanoma")]
)
def test_a_retyped_name_is_reported_and_corrected_joins_it(tmp_path, caplog, names):
    references = [(*names, 1, "2001-01-15"), ("S 1", "Melanoma", 2, "2002-01-15")]
    make_snapshot(tmp_path, [row(study="S 1")], references, stages=[(*names, "Early")])
    assert dates_and_conditions(tmp_path, "paper") == [("2002-01-15", "Melanoma")]
    assert dates_and_conditions(tmp_path, "corrected") == [("2001-01-15", "Melanoma (Early)")]
    for table in ("refs", "indications"):
        assert "{}.csv: {!r}, {!r} differs from".format(table, *names) in caplog.text


@pytest.mark.parametrize(
    ("studies", "other"), [(["PROTECT", "ProtecT"], "Protect"), (["ONE", "TWO-"], "TWO+")]
)
def test_a_name_that_may_be_another_study_is_not_joined(tmp_path, studies, other):
    references = [
        (name, "Melanoma", n, f"200{n}-01-15") for n, name in enumerate([other, *studies], 1)
    ]
    make_snapshot(tmp_path, [row(study=study) for study in studies], references)
    dates = [date for date, _ in dates_and_conditions(tmp_path, "corrected")]
    assert dates == ["2002-01-15", "2003-01-15"]


@pytest.mark.parametrize(
    "column", ["study", "condition", "context", "regimen", "r_modifier", "endpoint", "biomarker"]
)
def test_corrected_reads_a_no_break_space_as_a_space(tmp_path, column):
    plain = row(study="S 1", condition="Skin cancer", regimen="Alphamab monotherapy")
    plain |= {"endpoint": "OS rate", "biomarker": "BRAF V600E", "r_modifier": "high dose"}
    pasted = plain | {column: plain[column].replace(" ", "\u00a0")}
    references = [("S 1", "Skin cancer", 1, "2001-01-15")]
    one, other = (
        staged_updates(
            tables_in(make_snapshot(tmp_path, [result], references)), load_rules("corrected")
        )
        for result in (plain, pasted)
    )
    assert one.height == 1 and one.equals(other)


def test_dataverses_tab_files_have_escapes(tmp_path):
    name = '"7+3" placebo, a\\b'
    folder = make_snapshot(tmp_path / "in", [row(regimen=name)])
    header, record = read_rows(folder / "study_results.csv")
    (folder / "study_results.csv").unlink()
    escaped = ('"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"' for cell in record)
    (folder / "study_results.tab").write_text("\t".join(header) + "\n" + "\t".join(escaped))
    assert tables_in(folder).results["regimen"].item() == name


def test_a_workbooks_fitting_sheets_must_agree(tmp_path):
    folder = make_snapshot(
        tmp_path / "in", [row(study=f"S{n}", comparator=f"B{n}") for n in range(5)]
    )
    results = pl.read_csv(folder / "study_results.csv", infer_schema=False)
    (folder / "study_results.csv").unlink()

    def save(other):
        with xlsxwriter.Workbook(folder / "study_results.xlsx") as workbook:
            pl.DataFrame({"note": ["x"] * 9}).write_excel(workbook, "About")
            other.write_excel(workbook, "Other")
            results.write_excel(workbook, "Data")

    save(results)
    assert tables_in(folder).results.height == 5
    save(results.head(2))
    with pytest.raises(MedkitError, match=r"sheets .* differ: Other, Data"):
        tables_in(folder)


def test_a_release_reads_the_same_in_other_formats(sample):
    table = part(sample, "medkit").head(2)
    table[0, "endpoint"] = table[0, "endpoint_type"] = None
    table[1, "context"] = "\ufffd"
    table.with_columns(unused=pl.lit([1, 2])).write_parquet("listed [1].parquet")
    table.write_csv("from R.csv", null_value="NA")
    table.write_ndjson("lines [1].jsonl")
    Path("packed.csv.gz").write_bytes(gzip.compress(table.write_csv().encode()))
    for name in ("listed [1].parquet", "from R.csv", "lines [1].jsonl", "packed.csv.gz"):
        assert read_release(name).table.equals(table), name


def test_a_space_after_a_name_is_reported_as_whitespace_only(sample, cli):
    name = "Dalteparin monotherapy"
    padded = pl.col(pl.String).exclude("evidence").str.replace_all(name, f"{name} ")
    part(sample, "medkit").with_columns(padded).write_csv("theirs.csv")
    done = cli("medkit-build", "--match", "theirs.csv", "--seed", 1, "--out", "out")
    match = json.loads(Path("out/manifest.json").read_bytes())["match"]
    assert match["whitespace_only_ids"] == match["differing_ids"] != []
    assert "whitespace only" in done.out


def test_a_number_that_cannot_be_read_is_reported(tmp_path, caplog):
    results = [row(estimate="about 0.7"), row(study="S2", estimate="not reported")]
    assert tables_in(make_snapshot(tmp_path, results)).results["estimate"].count() == 0
    assert (
        "record 1: estimate 'about 0.7' is not a number, and counts as missing (1 such"
        in caplog.text
    )
