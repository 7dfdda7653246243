"""A snapshot folder's tables, brought to one layout."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

import msgspec
import polars as pl

from ..base.errors import MedkitError
from ..base.header import Columns
from ..base.progress import log
from ..base.tables import RECORD, read_table, require_size, the_same
from ..schema import UPDATES
from . import cells

SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet", ".csv.gz", ".jsonl")
# Only a document is long. Anything else this long has swallowed its neighbours.
MAX_CELL_BYTES = 10_000
MAX_DOCUMENT_BYTES = 1_000_000
_ADDED = "date_added"
_NUMBERS = (
    "estimate",
    "estimate_low",
    "estimate_high",
    "metric_version",
    "regimen_figure",
    "comparator_figure",
)


class Layout(Columns, kw_only=True, forbid_unknown_fields=True):
    files: list[str]
    values: dict[str, dict[str, str]] = msgspec.field(default_factory=dict)
    needed: bool = True

    def names(self) -> list[str]:
        return [stem + suffix for stem in self.files for suffix in SUFFIXES]


LAYOUTS = msgspec.toml.decode(
    (files(__package__) / "layouts.toml").read_bytes(), type=dict[str, Layout]
)
TABLE_OF_FILE = {name: table for table, layout in LAYOUTS.items() for name in layout.names()}
# Detail columns that are plain copies need no entry in layouts.toml.
_COPIED = {column.name: [column.source] for column in UPDATES if column.source}
LAYOUTS["results"].optional += list(_COPIED)
LAYOUTS["results"].aliases |= _COPIED


@dataclass(frozen=True)
class Tables:
    results: pl.DataFrame
    references: pl.DataFrame  # study, disease, pmid, date
    cancer_stages: pl.DataFrame  # study, disease, cancer_stage
    outcome_lookup: pl.DataFrame  # efficacy_raw, efficacy_std
    stage_lookup: pl.DataFrame  # stage_raw, stage_std
    near_misses: pl.DataFrame  # study, disease, and the results' study_right, disease_right
    last_added: datetime.date | None  # when HemOnc last added a result or a reference

    @property
    def of_studies(self) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, pl.DataFrame]:
        return self.references, self.cancer_stages, self.stage_lookup, self.near_misses


def find_files(folder: Path) -> dict[str, Path]:
    """Each table's file, in `folder` or in the `Tables` folder of a Dataverse download."""
    places = [place for place in (folder / "Tables", folder) if place.is_dir()]
    present = [path for place in places for path in sorted(place.iterdir())]
    found = {}
    for table, layout in LAYOUTS.items():
        paths = [path for name in layout.names() for path in present if path.name.lower() == name]
        if len(paths) > 1:
            the_same(f"The files for {table}", {str(p): read_source(table, p) for p in paths})
        if paths:
            require_size(paths[0])
            found[table] = paths[0]
        elif layout.needed:
            wanted = " or ".join(f"{stem}.csv" for stem in layout.files)
            raise MedkitError(f"{folder} has no {table} table. Put HemOnc's {wanted} there.")
    return found


def read_source(table: str, path: Path | None) -> pl.DataFrame:
    """One table as tidy text. An absent optional table has no rows."""
    layout = LAYOUTS[table]
    if path is None:
        return pl.DataFrame(schema={RECORD: pl.Int64} | dict.fromkeys(layout.required, pl.String))
    frame = read_table(path, layout)
    text = pl.col(pl.String)
    for name, longest in frame.select(text.str.len_bytes().max()).row(0, named=True).items():
        limit = MAX_DOCUMENT_BYTES if name == "doc" else MAX_CELL_BYTES
        if (longest or 0) > limit:
            problem = f"is over the limit of {limit:,} bytes. Check the quotes there."
            cells.refuse(path, frame, name, pl.col(name).str.len_bytes() > limit, problem)
    names = text.exclude("doc")  # Documents stay verbatim: they are the benchmark's evidence.
    frame = (
        frame.with_columns(names.str.strip_chars())
        .with_columns(_normalized(names, "NFC"))
        .with_columns(
            pl.col(name).str.to_lowercase().replace_strict(values, default=pl.col(name))
            for name, values in layout.values.items()
            if name in frame.columns
        )
        .with_columns(cells.unless_missing(text))
    )
    # A spreadsheet takes a study such as 20050181 for a number.
    if "study" in frame.columns and frame["study"].str.contains(r"^\d+[.,eE]").any():
        cells.refuse_rounded_ids(path, frame, "study")
        frame = frame.with_columns(pl.col("study").str.replace(r"^(\d+)[.,]0+$", "$1"))
    return frame.rename({"condition": "disease"}, strict=False)


def _normalized(text: pl.Expr, form: Literal["NFC", "NFKD"]) -> pl.Expr:
    """Normalising accents is slow, so it sees only the cells that can have any."""
    accented = pl.when(text.str.len_bytes() > text.str.len_chars()).then(text)
    return accented.str.normalize(form).fill_null(text)


def read_tables(paths: Mapping[str, Path]) -> Tables:
    results = _results(paths["results"])
    references = read_source("references", paths["references"])
    stages = _cancer_stages(paths["indications"])
    return Tables(
        results=results.drop(_ADDED),
        references=_references(paths["references"], references, results),
        cancer_stages=stages,
        outcome_lookup=_lookup("outcome_lookup", paths, results["efficacy"]),
        stage_lookup=_lookup("stage_lookup", paths, stages["cancer_stage"]),
        last_added=_last_added(paths["results"], results, references),
        near_misses=_near_misses(
            {paths["references"]: references, paths["indications"]: stages}, results
        ),
    )


def _near_misses(tables: Mapping[Path, pl.DataFrame], results: pl.DataFrame) -> pl.DataFrame:
    """Each study and disease that the results spell otherwise, with theirs. It warns of them."""
    names = ["study", "disease"]
    unaccented = _normalized(pl.col("loose"), "NFKD").str.replace_all(r"\p{Mark}", "")
    # A plus sign tells HER2+ from HER2-.
    loosely = unaccented.str.to_lowercase().str.replace_all(r"[^\pL\pN+]+", " ")

    def with_loose(frame: pl.DataFrame) -> pl.DataFrame:
        distinct = frame.select(names).drop_nulls().unique()
        return distinct.with_columns(loose=pl.format("{} {} ", *names)).with_columns(loosely)

    theirs, found = with_loose(results), []
    for path, table in tables.items():
        near = with_loose(table.join(theirs, names, "anti")).join(theirs, "loose").drop("loose")
        found.append(near)
        if near.height:
            log.warning(
                "%s: %r, %r differs from the results' %r, %r in case, accents, spaces or "
                "punctuation (%d such names). The paper rules keep them apart, and the corrected "
                "rules join them where just one fits. Spell them alike if they are the same.",
                path,
                *min(near.rows()),
                near.height,
            )
    return pl.concat(found).unique()


def own_documents(path: Path | None, frame: pl.DataFrame, cited: pl.Series) -> pl.DataFrame:
    """pmid and doc, from the table as `read_source` gives it. A bad PMID matters only if cited."""
    path = path or Path()
    cells.refuse_rounded_ids(path, frame, "pmid")
    digits = pl.col("pmid").str.replace_all(r"[.,]0+$|\D", "")
    needed = digits.cast(pl.Int64, strict=False).is_in(cited.implode())
    frame = frame.select(cells.read_pmids(path, frame, "pmid", needed), "doc")
    return _one_per_key(path, frame.filter(pl.col("doc").str.contains(r"\S")), cited)


def _results(path: Path) -> pl.DataFrame:
    frame = read_source("results", path)
    absent = [name for name in LAYOUTS["results"].optional if name not in frame.columns]
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    return cells.read_numbers(path, frame, _NUMBERS)


def _references(path: Path, frame: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    """A bad PMID or date stops the build only if a result may rest on it."""
    study, has_paper = pl.col("study"), pl.col("pmid").is_not_null()
    problem = "is empty, as under a merged cell, so its paper would be lost. Fill it in."
    cells.refuse(path, frame, "study", has_paper & study.is_null(), problem)
    homeless = has_paper & pl.col("disease").is_null() & study.is_in(results["study"].implode())
    cells.refuse(path, frame.with_columns(condition="disease"), "condition", homeless, problem)
    studies = results.select("study", "disease").unique().with_columns(cited=True)
    frame = frame.join(studies, ["study", "disease"], "left", maintain_order="left")
    needed = pl.all_horizontal(pl.col("cited", "pmid", "pub.date").is_not_null())
    return frame.select(
        "study",
        "disease",
        pmid=cells.read_pmids(path, frame, "pmid", needed),
        date=cells.read_dates(path, frame, "pub.date", needed),
    )


def _cancer_stages(path: Path) -> pl.DataFrame:
    frame = read_source("indications", path).drop(RECORD)
    stages = frame.unpivot(index=["study", "disease"]).select("study", "disease", stage="value")
    if any(name in frame.columns for name in LAYOUTS["indications"].optional):
        stage = pl.col("stage").str.strip_chars()
        stages = (
            stages.with_columns(pl.col("stage").str.split("|"))
            .explode("stage")
            .with_columns(stage.str.head(1).str.to_uppercase() + stage.str.slice(1))
        )
    return stages.filter(pl.col("stage") != "").drop_nulls().rename({"stage": "cancer_stage"})


def _last_added(path: Path, *tables: pl.DataFrame) -> datetime.date | None:
    """It only dates the release, so a cell that is no date is passed over."""
    days = pl.concat(table.select(RECORD, _ADDED) for table in tables if _ADDED in table.columns)
    latest = cells.read_dates(path, days, _ADDED, needed=pl.lit(False)).max()
    return latest if isinstance(latest, datetime.date) else None


def _lookup(table: str, paths: Mapping[str, Path], used: pl.Series) -> pl.DataFrame:
    path = paths.get(table)
    return _one_per_key(path, read_source(table, path).select(LAYOUTS[table].required), used)


def _one_per_key(path: Path | None, frame: pl.DataFrame, used: pl.Series) -> pl.DataFrame:
    """Only a key that is `used` must have one value. Any other with several is left out."""
    key, value = frame.columns
    frame = frame.drop_nulls()
    if frame[key].n_unique() == frame.height:  # Comparing the values as well is slow for documents.
        return frame
    frame, clashes = frame.unique(maintain_order=True), pl.col(key).is_duplicated()
    if (needed := frame.filter(clashes, pl.col(key).is_in(used.implode()))).height:
        raise MedkitError(
            f"{path} has several entries for {key} {needed[0, key]!r}, and their {value} differs. "
            "Keep only the right one."
        )
    return frame.remove(clashes)
