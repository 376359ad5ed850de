import pandas as pd
import pyarrow as pa
import pytest

from brs.errors import InputError
from brs.tables.writer import check_destination, write_table


@pytest.mark.parametrize("name", ["s.csv", "s.tsv", "s.csv.gz", "s.csv.bz2", "s.parquet"])
def test_ids_and_scores_come_back_unchanged(tmp_path, name):
    ids = ["007", "7", "1234567890123456789", "+33612345678", 'a,"b"\tc\nd', " é "]
    batch, path = pa.record_batch({"id, €": ids, "score": [0.123456789] * 6}), tmp_path / name
    write_table([batch[:2], batch[:0], batch[2:]], path)
    options = {"sep": "\t" if "tsv" in name else ",", "dtype": {"id, €": str}}
    frame = pd.read_parquet(path) if "parquet" in name else pd.read_csv(path, **options)
    assert frame.to_dict("list") == batch.to_pydict()


def test_formulas_stay_text(tmp_path):
    write_table([pa.record_batch({"=id": ["=1+1", "@a", "-1+2", "-12"]})], tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_text().split() == ["'=id", "'=1+1", "'@a", "'-1+2", "-12"]


@pytest.mark.parametrize("name", ["s.csv", "s.parquet", "s.xlsx"])
def test_an_error_midway_leaves_the_old_file(tmp_path, name):
    def batches():
        yield pa.record_batch({"score": [0.5]})
        raise InputError("bad row")

    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match="bad row"):
        write_table(batches(), tmp_path / name)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("in.csv", "files to read"), ("s.xls", "use .csv"), ("in.csv/s.csv", "not a folder")],
)
def test_bad_destinations(tmp_path, name, message):
    (tmp_path / "in.csv").touch()
    with pytest.raises(InputError, match=message):
        check_destination(tmp_path / name, [tmp_path / "in.csv"])
