import gzip
import zipfile
from datetime import datetime

import pandas as pd
import pytest
import xlsxwriter

from brs.errors import InputError
from brs.sources.fingerprint import fingerprint
from brs.sources.query_table import QueryTable
from brs.tables.parts import FileTable

TEXT = b"id,x\n1,a\n2,b\n"


def of(path, also=()):
    return fingerprint(FileTable([str(path)]), also)


def test_packing_and_timestamps_do_not_count_but_content_does(tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXT)
    for year in (2020, 2021):
        (tmp_path / f"{year}.csv.gz").write_bytes(gzip.compress(TEXT, mtime=year))
        with zipfile.ZipFile(tmp_path / f"{year}.zip", "w") as archive:
            archive.writestr(zipfile.ZipInfo("a.csv", (year, 1, 1, 0, 0, 0)), TEXT)
    (same,) = {of(path) for path in tmp_path.iterdir()}
    (tmp_path / "a.csv").write_bytes(TEXT.replace(b"b", b"c"))
    assert of(tmp_path / "a.csv") != same


def test_labels_count(tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXT)
    (tmp_path / "y").write_text("0\n1\n")
    (tmp_path / "z").write_text("1\n0\n")
    assert len({of(tmp_path / "a.csv", also) for also in ([], [tmp_path / "y"], [tmp_path / "z"])}) == 3
    with pytest.raises(InputError, match="Cannot read absent"):
        of(tmp_path / "a.csv", [tmp_path / "absent"])


def test_the_order_of_a_query_counts_only_beside_a_labels_file(tmp_path):
    def of_rows(rows, also=(), columns=("a", "b")):
        pd.DataFrame(rows, columns=columns).to_parquet(tmp_path / "q.parquet")
        return fingerprint(QueryTable(tmp_path / "q.parquet"), also)

    rows, labels = [(1, "x"), (2, "y"), (2, "y")], tmp_path / "y"
    labels.write_text("0\n1\n1\n")
    assert of_rows(rows) == of_rows(rows[::-1])
    assert of_rows(rows, [labels]) != of_rows(rows[::-1], [labels])
    others = [rows[:1], rows[:2], [(1, "x"), (1, "x"), (2, "y")], [(1, "y"), (2, "x"), (2, "y")], []]
    assert len({of_rows(rows), of_rows(rows, columns=("a", "c")), *map(of_rows, others)}) == 7


def test_a_file_that_changed_since_it_was_opened_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(TEXT)
    table = FileTable([str(tmp_path / "a.csv")])
    (tmp_path / "a.csv").write_bytes(TEXT + b"3,c\n")
    with pytest.raises(InputError, match="changed while it was read"):
        fingerprint(table)


def test_a_workbook_counts_by_its_cells(tmp_path):
    def of_book(year, value):
        with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
            book.set_properties({"created": datetime(year, 1, 1)})
            sheet = book.add_worksheet()
            sheet.write_row(0, 0, ["id", "x"])
            sheet.write_row(1, 0, [1, value])
        return of(tmp_path / "a.xlsx")

    assert of_book(2020, "a") == of_book(2021, "a") != of_book(2021, "b")


def test_a_folder_that_holds_a_column_counts(tmp_path):
    (tmp_path / "region=north").mkdir()
    (tmp_path / "region=north" / "a.csv").write_bytes(TEXT)
    before = of(tmp_path)
    (tmp_path / "region=north").rename(tmp_path / "region=south")
    assert of(tmp_path) != before
