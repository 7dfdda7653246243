"""Tables as people really save them."""

import csv
import datetime
import gzip
import shutil
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from support import SAMPLE, make_snapshot, part, read_rows, row, write_rows

from medkit_build import MedkitError, build_release, read_release
from medkit_build.base import tables
from medkit_build.sources.hemonc import find_files, read_documents, read_tables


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


NO_PMIDS = pl.Series([], dtype=pl.Int64)


def everything(folder):
    files = find_files(folder)
    return [
        frame.rows()
        for frame in (
            *vars(read_tables(files)).values(),
            read_documents(files["documents"], NO_PMIDS),
        )
    ]


@pytest.mark.parametrize("variant", SAME)
def test_snapshot_reads_the_same(tmp_path, variant):
    folder = Path(shutil.copytree(SAMPLE, tmp_path / "in"))
    for path in folder.glob("*.csv"):
        SAME[variant](path)
    assert everything(folder) == everything(SAMPLE)


@pytest.mark.parametrize("variant", SAME)
def test_release_reads_the_same(sample, tmp_path, variant):
    path = Path(shutil.copy(sample.folder / "medkit.csv", tmp_path))
    SAME[variant](path)
    assert read_release(path).table.equals(part(sample, "medkit"))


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
def test_doubtful_references_name_their_cause(build_rows, pmid, days, message):
    with pytest.raises(MedkitError, match=message):
        build_rows(row(), references=[("S1", "Melanoma", pmid, day) for day in days])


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
            "results.csv, record 2: 3 fields",
        ),
        (rows(lambda table: [table[0], ["1", *table[1]]]), "row.names = FALSE"),
        (
            raw(lambda data: data.replace(b"Alphamab", b"A,B").replace(b",\n", b",x\n")),
            "record 1: 20 fields",
        ),
        (raw(lambda data: data.replace(b"S1", b"2.00E+07")), "spreadsheet"),
        (raw(lambda data: data.replace(b"Alphamab", b"A" * 20_000)), "over the limit"),
        (rows(lambda table: table[:1]), "no rows"),
    ],
)
def test_damaged_results_name_their_cause(tmp_path, damage, message):
    folder = make_snapshot(tmp_path / "in", [row()])
    damage(folder / "study_results.csv")
    with pytest.raises(MedkitError, match=message):
        build_release(folder)


def test_a_stray_byte_is_reported_and_numbers_stay_text(tmp_path, caplog):
    folder = make_snapshot(tmp_path / "in", [row(study="007")])
    raw(lambda data: data.replace(b"Alphamab", b"Alph\xe4mab"))(folder / "study_results.csv")
    assert part(build_release(folder), "updates")["study"].item() == "007"
    assert "record 1: regimen has bytes that are not UTF-8" in caplog.text


def test_a_huge_table_is_refused(monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 100)
    with pytest.raises(MedkitError, match="larger than the limit"):
        build_release()


@pytest.mark.parametrize("name", ["stage.xlsx", "stage.parquet"])
def test_a_corrupt_binary_table_is_named(tmp_path, name):
    folder = make_snapshot(tmp_path / "in", [row()])
    (folder / name).write_bytes(b"not a table")
    with pytest.raises(MedkitError, match=f"{name} cannot be read"):
        build_release(folder)


def test_a_release_with_a_bad_label_is_refused(sample, tmp_path):
    path = Path(shutil.copy(sample.folder / "medkit.csv", tmp_path))
    cells({"answer"}, lambda _: "better")(path)
    with pytest.raises(MedkitError, match=r"record 1.*answer 'better'"):
        read_release(path)


def test_a_retyped_name_is_reported(build_rows, caplog):
    build_rows(row(), stages=[("s1", "Melanoma.", "Early")])
    assert "indications.csv: 's1', 'Melanoma.' is not joined to the results' 'S1'" in caplog.text


def test_dataverses_tab_files_have_escapes(tmp_path):
    name = '"7+3" placebo, a\\b'
    folder = make_snapshot(tmp_path / "in", [row(regimen=name)])
    header, record = read_rows(folder / "study_results.csv")
    (folder / "study_results.csv").unlink()
    escaped = ('"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"' for cell in record)
    (folder / "study_results.tab").write_text("\t".join(header) + "\n" + "\t".join(escaped))
    assert name in part(build_release(folder), "medkit").select("regimen", "comparator").row(0)


def test_a_workbooks_longest_fitting_sheet_is_read(tmp_path, caplog):
    folder = make_snapshot(
        tmp_path / "in", [row(study=f"S{n}", comparator=f"B{n}") for n in range(5)]
    )
    results = pl.read_csv(folder / "study_results.csv", infer_schema=False)
    (folder / "study_results.csv").unlink()
    with xlsxwriter.Workbook(folder / "study_results.xlsx") as workbook:
        pl.DataFrame({"note": ["x"] * 9}).write_excel(workbook, "About")
        results.head(2).write_excel(workbook, "Example")
        results.write_excel(workbook, "Data")
    assert part(build_release(folder), "medkit").height == 5
    assert "several sheets (Example, Data)" in caplog.text


def test_a_release_reads_the_same_in_other_formats(build_rows):
    build = build_rows(row(endpoint="", endpoint_type=""), row(study="S2", context="\ufffd"))
    table = part(build, "medkit")
    table.with_columns(unused=pl.lit([1, 2])).write_parquet("listed.parquet")
    table.write_csv("from R.csv", null_value="NA")
    table.write_ndjson("lines.jsonl")
    Path("packed.csv.gz").write_bytes(gzip.compress((build.folder / "medkit.csv").read_bytes()))
    for name in ("listed.parquet", "from R.csv", "lines.jsonl", "packed.csv.gz"):
        assert read_release(name).table.equals(table), name


def test_a_replacement_character_is_valid_text(build_rows, caplog):
    build_rows(row(regimen="Alph\ufffdmab"))
    assert "UTF-8" not in caplog.text


def test_a_bad_reference_that_no_result_needs_is_passed_over(tmp_path):
    references = [
        ("S1", "Melanoma", 1, "2001-01-01"),
        ("S1", "Melanoma", "N/A", "in press"),
        ("S1", "Melanoma", 2, "null"),
        ("Other", "Melanoma", "PMC1", "2024-05"),
    ]
    table = part(build_release(make_snapshot(tmp_path / "in", [row()], references)), "medkit")
    assert table.select("pmids", "date").rows() == [("1", "2001-01-01")]


def test_a_space_after_a_name_is_reported_as_whitespace_only(sample, cli):
    name = "Dalteparin monotherapy"
    padded = pl.col(pl.String).exclude("evidence").str.replace_all(name, f"{name} ")
    part(sample, "medkit").with_columns(padded).write_csv("theirs.csv")
    match = build_release(match="theirs.csv", seed=1).manifest["match"]
    assert match["whitespace_only_ids"] == match["differing_ids"] != []
    assert "whitespace only" in cli("medkit-build", "--match", "theirs.csv").out


def test_a_number_that_cannot_be_read_is_reported(build_rows, caplog):
    build_rows(row(estimate="about 0.7"), row(study="S2", estimate="not reported"))
    assert (
        "record 1: estimate 'about 0.7' is not a number, and counts as missing (1 such"
        in caplog.text
    )
