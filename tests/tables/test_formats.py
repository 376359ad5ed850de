"""SAS, Stata, Feather and JSON lines are read, and other formats are refused for what they are."""

import gzip
import pickle
from pathlib import Path

import pandas as pd
import pytest

from brs.errors import InputError
from brs.sources.fingerprint import fingerprint
from brs.tables import loaded
from brs.tables.cells import as_text
from brs.tables.parts import FileTable

FRAME = pd.DataFrame({"id": ["007", "7", "8"], "fee": [1.5, None, 0], "city": ["Köln", "Bern", ""]})
COLUMNS = {"id": ["007", "7", "8"], "fee": ["1.5", "", "0"], "city": ["Köln", "Bern", ""]}
XPORT = Path(__file__).with_name("customers.xpt")  # FRAME, with 8 bytes a column, as ReadStat writes it.
WRITTEN = FRAME.assign(fee=pd.Series([1.5, None, 0], dtype=object))
WRITERS = {
    "dta": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "feather": FRAME.to_feather,
    "jsonl": lambda path: WRITTEN.to_json(path, orient="records", lines=True),
    "ndjson.gz": lambda path: WRITTEN.to_json(path, orient="records", lines=True),
    "json": lambda path: WRITTEN.to_json(path, orient="records", lines=True),
    "xpt": lambda path: path.write_bytes(XPORT.read_bytes()),
    "xls": lambda path: WRITTEN.to_csv(path, sep="\t", index=False),
}


def read(path, **options):
    table = FileTable([str(path)], **options)
    blocks = list(table.blocks(table.columns))
    return {
        name: [value for block in blocks for value in as_text(block.columns[i], name).to_pylist()]
        for i, name in enumerate(table.columns)
    }


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_format_is_read_alone_and_in_parts(tmp_path, suffix):
    WRITERS[suffix](tmp_path / f"p1.{suffix}")
    assert read(tmp_path / f"p1.{suffix}") == COLUMNS
    alone = fingerprint(FileTable([str(tmp_path)]))
    WRITERS[suffix](tmp_path / f"p2.{suffix}")
    assert read(tmp_path) == {name: values * 2 for name, values in COLUMNS.items()}
    assert fingerprint(FileTable([str(tmp_path / f"p2.{suffix}")])) == alone
    assert fingerprint(FileTable([str(tmp_path)])) != alone


@pytest.mark.filterwarnings("ignore:xport file may be corrupted")
@pytest.mark.parametrize("suffix", ["dta", "feather", "jsonl", "xpt"])
def test_a_cut_off_file_is_refused(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"t.{suffix}")
    path.write_bytes(path.read_bytes()[:-70])
    with pytest.raises(InputError, match=r"cut off|If it is whole"):
        read(path)


def test_stata_gives_its_dates_and_the_labels_of_its_values(tmp_path):
    frame = pd.DataFrame({"day": pd.to_datetime(["2026-12-31"]), "plan": pd.Categorical(["gold"])})
    frame.to_stata(tmp_path / "t.dta", write_index=False, convert_dates={"day": "td"})
    assert read(tmp_path) == {"day": ["2026-12-31 00:00:00"], "plan": ["gold"]}


@pytest.mark.parametrize("piece_bytes", [7, 1000])
def test_json_values_stay_as_written_and_keys_may_come_late(tmp_path, monkeypatch, piece_bytes):
    monkeypatch.setattr(loaded, "JSON_PIECE_BYTES", piece_bytes)
    (tmp_path / "t.jsonl").write_text(
        '{"id": 12345678901234567890, "at": "2026-12-31T23:00:00-05:00", "x": 1}\r\n\n'
        '{"x": "n/a", "id": null, "late": true}'
    )
    assert read(tmp_path) == {
        "id": ["12345678901234567890", ""],
        "at": ["2026-12-31T23:00:00-05:00", ""],
        "x": ["1", "n/a"],
        "late": ["", "true"],
    }


def test_json_beside_a_table_is_no_part_of_it(tmp_path):
    FRAME.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "schema.json").write_text('{"version": 1}')
    assert read(tmp_path)["id"] == COLUMNS["id"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.arff", b"% Customers\n@relation t\n", "is an ARFF file. Save it as CSV or Parquet"),
        ("t.sav", b"$FL2@(#)\0\xff", "is an SPSS file"),
        ("t.rds", gzip.compress(b"X\n\0"), "is an R data file"),
        ("t.bin", pickle.dumps([1]), "is a Python pickle"),
        ("t.db", b"SQLite format 3\0", "is an SQLite database.*--query"),
        ("t.xls", b"<html><table><tr><td>1", "is HTML or XML"),
        ("t.csv", FRAME.to_parquet(), r"is a Parquet file.*\.parquet"),
        ("t.txt", b'{"id": 1, "fee": 2}\n', r"is JSON.*\.jsonl"),
        ("t.dta.gz", gzip.compress(b"<stata_dta>"), "Unpack t.dta.gz first"),
        ("t.sas7bdat", b"id,fee\n", "as a SAS data set"),
        ("t.json", FRAME.to_json().encode(), "line 1: this is not one row"),
        ("t.json", FRAME.to_json(orient="records").encode(), "line 1: this is not one row"),
        ("t.txt", b"id fee\n1 2\n", "separated by spaces.*Save it as CSV or Parquet"),
        ("t.dat", bytes(range(256)) * 4, "is not a text table"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_refused_for_what_it_is(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, named=["fee"])
