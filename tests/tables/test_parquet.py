"""Parquet as warehouses write it, and ids that must come back as they went in."""

from datetime import date, datetime
from uuid import uuid4

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from brs.batch import score_batch
from brs.errors import InputError
from brs.job import Batch, Reading
from brs.sources.opening import open_table
from brs.tables.parts import FileTable
from support import outcome_of

LOGS = {
    "Delta Lake": "_delta_log/00000000000000000003.json",
    "Apache Iceberg": "metadata/00001-a.metadata.json",
    "Apache Hudi": ".hoodie/hoodie.properties",
    "Apache Paimon": "snapshot/LATEST",
    "Spark streaming": "_spark_metadata/0",
}


def lake(folder, log):
    for path in (folder / "lake/t" / log, folder / "lake/t/month=1/part.parquet"):
        path.parent.mkdir(parents=True)
        pq.write_table(pa.table({"x": [1]}), path)
    return folder / "lake"


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize("named", ["", "t", "t/month=1", "t/*/*.parquet", "t/month=1/part.parquet"])
@pytest.mark.parametrize("title", LOGS)
def test_a_table_with_a_log_is_refused_however_it_is_named(tmp_path, title, named, scheme):
    where = Reading(data=f"{scheme}{lake(tmp_path, LOGS[title]) / named}")
    with pytest.raises(InputError, match=f"t is a table of {title}"), open_table(where):
        pass


def test_an_ordinary_folder_named_metadata_is_no_log(tmp_path):
    assert FileTable([str(lake(tmp_path, "metadata/notes.json"))]).columns == ["x", "month"]


def test_int96_timestamps_keep_their_day(tmp_path):
    days = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2026, 5, 6, 7)]
    pq.write_table(
        pa.table({"d": days}),
        tmp_path / "t.parquet",
        use_deprecated_int96_timestamps=True,
        store_schema=False,
    )
    (block,) = FileTable([str(tmp_path / "t.parquet")]).blocks(["d"])
    assert block.columns[0].cast(pa.date32()).to_pylist() == [
        date(9999, 12, 31),
        date(1, 1, 1),
        date(2026, 5, 6),
    ]


@pytest.fixture(scope="module")
def model(customers):
    return outcome_of(customers, id="customer_id", models="rlr").model


def scored(model, table, folder, out="s.csv", **options):
    pq.write_table(table, folder / "in.parquet")
    score_batch([model], Batch(data=str(folder / "in.parquet"), out=str(folder / out), **options))
    (block,) = (written := FileTable([str(folder / out)])).blocks(written.columns)
    return dict(zip(written.columns, (column.to_pylist() for column in block.columns), strict=True))


def with_ids(customers, ids):
    return pa.Table.from_pandas(customers[: len(ids)].drop(columns="customer_id")).append_column(
        "customer_id", ids
    )


UUIDS = [uuid4(), uuid4()]


@pytest.mark.parametrize("out", ["s.csv", "s.xlsx"])
@pytest.mark.parametrize(
    ("ids", "written"),
    [
        (pa.array([447911123450.0, 1e15, 1.5]), ["447911123450", "1000000000000000", "1.5"]),
        (pa.array([key.bytes for key in UUIDS], pa.uuid()), list(map(str, UUIDS))),
        (pa.array(["-aB3x", "-_9-z"]), ["-aB3x", "-_9-z"]),
    ],
)
def test_ids_come_back_as_written(model, customers, tmp_path, ids, written, out):
    assert scored(model, with_ids(customers, ids), tmp_path, out)["customer_id"] == written


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="customer_id"), "no column 'customer_id'"),
        (lambda t: t.rename(columns={"customer_id": "cust_id"}), "Did you mean 'cust_id'"),
        (lambda t: t.assign(customer_id=""), "blank in every row"),
    ],
)
def test_a_table_that_has_lost_its_ids_leaves_the_old_scores(model, customers, tmp_path, change, message):
    (tmp_path / "s.csv").write_text("old")
    table = pa.Table.from_pandas(change(customers[:50]))
    with pytest.raises(InputError, match=message):
        scored(model, table, tmp_path)
    assert (tmp_path / "s.csv").read_text() == "old"
    assert list(scored(model, table, tmp_path, id="")) == ["score", "decile"]


def test_uuids_serve_as_ids_in_training(customers):
    table = customers.assign(customer_id=pd.Series([uuid4() for _ in range(1250)] * 2))
    assert len(set(outcome_of(table, id="customer_id", models="rlr").problem.sample.labels.groups)) == 1250
