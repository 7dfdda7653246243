"""Reading a release: a build folder, or a bare file of the 25 columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from ..base.errors import MedkitError
from ..base.header import Columns
from ..base.tables import RECORD, read_table
from ..facts import PMID_LIST, TITLE_LENGTH, join_pmids, with_ids, with_pair
from ..rules.groups import with_group
from ..rules.model import load_rules
from ..schema import BENCHMARK, BENCHMARK_NAMES, SHORT_COLUMNS, as_updates
from ..sources import cells
from .folder import read_manifest
from .locality_links import find_partners

PUBLISHED = "published"
_FLAGS = {"true": True, "false": False, "1": True, "0": False}
# The last bracket of a condition holds its stages, and may have brackets within.
_STAGES = r" \((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)$"

BARE_DISEASE = pl.col("condition").str.replace(_STAGES, "").str.strip_chars()
SORTED_PMIDS = join_pmids(PMID_LIST.list.sort())


@dataclass(frozen=True)
class Release:
    """`table` has the 25 columns. `updates` has, row for row, ids and whatever else is known."""

    table: pl.DataFrame
    updates: pl.DataFrame
    folder: Path | None = None


def read_release(release: str | Path) -> Release:
    """Read a build folder, a table of the 25 columns, or "published"."""
    path = Path(release)
    if release == PUBLISHED or not path.is_dir():
        return read_bare(release_files(release, offline=False))
    folder = build_folder(path)
    table, updates = read_part(folder, "medkit"), read_part(folder, "updates")
    if not table["pmids"].equals(updates["pmids"]):
        raise MedkitError(
            f"medkit.parquet and updates.parquet in {folder} no longer agree row for row. "
            "Build again, or give medkit.parquet itself as the release."
        )
    return Release(table, as_updates(updates), folder)


def build_folder(release: str | Path) -> Path:
    if read_manifest(Path(release)) is None:
        raise MedkitError(f"{release} is not a build folder. Give one that medkit-build wrote.")
    return Path(release)


def read_part(folder: Path, name: str) -> pl.DataFrame:
    path = folder / f"{name}.parquet"
    try:
        return pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise MedkitError(f"{path} is missing or damaged. Build again.") from error


def release_files(release: str | Path, offline: bool) -> list[Path]:
    if release == PUBLISHED:
        from ..sources.published import fetch_published

        return fetch_published(lambda path: read_table(path, Columns(BENCHMARK_NAMES)), offline)
    path = Path(release)
    return [build_folder(path) / "medkit.parquet" if path.is_dir() else path]


def read_bare_table(paths: Sequence[Path]) -> pl.DataFrame:
    table = pl.concat([_read_benchmark(path) for path in paths], how="diagonal")
    if table.is_empty():
        raise MedkitError(f"{paths[0]} has a header and no rows. Export or download it again.")
    return table


def read_bare(paths: Sequence[Path]) -> Release:
    table = read_bare_table(paths)
    longest = (
        pl.col("evidence").str.split("\n\n").list.eval(pl.element().str.len_chars()).list.max()
    )
    updates = _with_bare_ids(table.select(*SHORT_COLUMNS, title_only=longest < TITLE_LENGTH))
    partners = find_partners(updates.with_columns(table["locality_ground_truth"]), updates)
    updates = with_group(updates, load_rules("paper").rules)
    updates = updates.join(partners, "id", "left", maintain_order="left")
    return Release(table, as_updates(updates))


def _with_bare_ids(updates: pl.DataFrame) -> pl.DataFrame:
    repeat = pl.int_range(pl.len()).over("id")
    tiebreaks = ("context", "condition", "date", "endpoint_type", "first_answer", repeat)
    return with_ids(with_pair(updates.with_columns(disease=BARE_DISEASE)), SORTED_PMIDS, tiebreaks)


def ids_of_matched_file(release: str | Path) -> dict[str, str]:
    """For a build under `--match`, the id of each update by its id in the matched file."""
    manifest = read_manifest(Path(release))
    if manifest is None or not manifest["match"]:
        return {}
    updates = read_part(Path(release), "updates")
    return dict(zip(_with_bare_ids(updates)["id"], updates["id"], strict=True))


def _read_benchmark(path: Path) -> pl.DataFrame:
    table = read_table(path, Columns(BENCHMARK_NAMES))
    short = pl.col(SHORT_COLUMNS).str.strip_chars()
    table = table.with_columns(pl.when(short != "").then(short))
    optional = pl.col(column.name for column in BENCHMARK if column.optional)
    table = table.with_columns(cells.unless_missing(optional))  # R writes NA for an empty cell.
    for column in BENCHMARK:
        cell = pl.col(column.name)
        if not column.optional:
            cells.refuse(path, table, column.name, cell.is_null(), "is empty. Fill it in.")
        if allowed := tuple(_FLAGS) if column.dtype == pl.Boolean else column.allowed:
            table = table.with_columns(cell.str.strip_chars().str.to_lowercase())
            problem = f"is not allowed. Write one of: {', '.join(allowed)}."
            cells.refuse(path, table, column.name, ~cell.is_in(allowed), problem)
    year = cells.whole_number(pl.col("year").str.strip_chars())
    cells.refuse(path, table, "year", year.is_null(), "is not a year. Write its four digits.")
    return table.with_columns(
        year,
        _read_pmid_lists(path, table),
        cells.read_dates(path, table, "date").cast(pl.String),
        pl.col("conflicting_edit").replace_strict(_FLAGS, return_dtype=pl.Boolean),
    ).drop(RECORD)


def _read_pmid_lists(path: Path, table: pl.DataFrame) -> pl.Series:
    pmids = pl.col("pmids")
    each = (
        table.select(RECORD, pmids.str.split(";"))
        .explode("pmids")
        .with_columns(pmids.str.strip_chars())
    )
    each = each.with_columns(cells.read_pmids(path, each, "pmids"))
    return (
        each.group_by(RECORD, maintain_order=True).agg(pmids).select(join_pmids(pmids)).to_series()
    )
