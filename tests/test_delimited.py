"""The reader of delimited text gives what Python's own writer was given, or refuses the file."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medkit_build import MedkitError
from medkit_build.base import delimited
from medkit_build.base.header import Columns
from medkit_build.base.tables import RECORD, read_table

NAMES = ("a", "b", "c")
CELLS = st.text("x,;\t\"'\\#\né ", max_size=5).map("<{}>".format)
SEPARATORS = st.sampled_from(",;\t|")
QUOTING = st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
RECORDS = st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=4)


def written(records, names=NAMES, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows([names, *records])
    return text.getvalue()


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("delimited") / "table.csv"

    def read(text):
        path.write_bytes(text.encode())
        return read_table(path, Columns(NAMES)).drop(RECORD).rows()

    return read


@given(RECORDS, SEPARATORS, QUOTING)
def test_any_cells_come_back(read, records, separator, quoting):
    assert read(written(records, delimiter=separator, quoting=quoting)) == records


@given(st.lists(CELLS, max_size=3), st.lists(CELLS, max_size=3), SEPARATORS, QUOTING)
def test_the_names_of_other_columns_hide_no_separator(read, before, after, separator, quoting):
    cells = (" x, y", "y; z", "z")
    header, record = [*before, *NAMES, *after], [*before, *cells, *after]
    table = written([record], header, delimiter=separator, quoting=quoting)
    assert read(f"Results, by study; 2026\n\n{table}") == [cells]


@given(RECORDS, st.integers(1, 3))
def test_a_file_that_is_cut_off_within_quotes_is_refused(read, records, lost):
    whole = written([*records, ("x", "y", "two\nlines")])
    with pytest.raises(MedkitError, match=f"record {len(records) + 1}: .*cut off"):
        read(whole[: -1 - lost])


def test_lines_within_a_cell_are_never_taken_for_records(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_RECORD_BYTES", 2**18)
    records = [(str(number), "1,2,3\n" * 300, "z") for number in range(1500)]
    assert read(written(records)) == records
