import numpy as np
import pandas as pd
import pytest

from brs.errors import InputError
from brs.job import make_job
from brs.sources.opening import open_table
from brs.tables import delimited, spool
from brs.training.ingest import ingest
from brs.training.plan import plan_job
from brs.training.problem import binarize


def read(path, **flags):
    job = make_job({"data": str(path), "target": "churn"} | flags)
    with open_table(job) as table:
        plan = plan_job(job, table)
    ingested = ingest(plan.table, plan.roles, {}, plan.calendar)
    return ingested, binarize(ingested, plan.settings, guard=False)


def coded(path, order=slice(None), **flags):
    ingested, binned = read(path, **flags)
    codes = {
        v.name: c[order].tolist() for v, c in zip(binned.table.variables, binned.table.codes, strict=True)
    }
    return codes, ingested.targets[0].y[order].tolist(), binned.set_aside


@pytest.fixture(scope="module")
def clean(customers, tmp_path_factory):
    path = tmp_path_factory.mktemp("clean") / "t.csv"
    customers.to_csv(path, index=False)
    return coded(path)


def test_what_is_set_aside(clean, customers):
    assert clean[1] == (customers.churn == "yes").tolist()
    assert set(clean[2]) == {"customer_id", "country", "fax_line"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.tsv.gz", {"sep": "\t"}),
        ("t.csv", {"sep": ";", "decimal": ",", "encoding": "utf-16"}),
        ("t.csv.zip", {"na_rep": "NULL"}),
    ],
)
def test_text_formats_give_the_same_codes(clean, customers, tmp_path, name, options):
    customers.to_csv(tmp_path / name, index=False, **options)
    assert coded(tmp_path / name) == clean


def test_a_folder_of_mixed_parts_gives_the_same_codes(clean, customers, tmp_path):
    customers[:900].to_parquet(tmp_path / "1.parquet")
    customers.iloc[900:, ::-1].to_csv(tmp_path / "2.csv", index=False)
    assert coded(tmp_path) == clean


def test_row_order_block_size_and_a_spool_on_disk_change_nothing(clean, customers, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", 20_000)
    monkeypatch.setattr(spool, "IN_MEMORY_BYTES", 1000)
    order = np.random.default_rng(0).permutation(len(customers))
    customers.iloc[order].to_csv(tmp_path / "t.csv", index=False)
    assert coded(tmp_path / "t.csv", np.argsort(order)) == clean


def test_a_labels_file_stands_for_the_target(clean, customers, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", 50_000)
    customers.drop(columns="churn").to_csv(tmp_path / "t.data", sep="\t", index=False)
    labels, lines = tmp_path / "y.labels", np.where(customers.churn == "yes", "+1\n", "-1\n")
    labels.write_text("".join(lines))
    assert coded(tmp_path / "t.data", labels=str(labels)) == clean
    labels.write_text("".join(lines[1:]))
    with pytest.raises(InputError, match="2,500 rows, but there are 2,499"):
        read(tmp_path / "t.data", labels=str(labels))


def test_columns_that_change_kind_after_100_000_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_BLOCK_BYTES", 200_000)
    (tmp_path / "t.csv").write_text("a,b,churn\n" + ",1,0\n" * 100_000 + "x,1.5,1\n" * 100)
    table = read(tmp_path / "t.csv")[1].table
    assert (table.variables[0].levels, table.variables[1].edges.tolist()) == (("x",), [1.25])
    assert table.codes[:, [0, -1]].tolist() == [[0, 1], [1, 2]]


def test_blank_labels_are_counted_and_repeated_ids_are_grouped(tmp_path):
    (tmp_path / "t.csv").write_text("id,x,churn\n007,1,1\n7,2,0\n9,9,\n007,3,0\n8,4,1\n")
    ingested, binned = read(tmp_path / "t.csv", id="id")
    assert ingested.targets[0].y.tolist() == [1, 0, 0, 1]
    assert binned.table.codes.tolist() == [[1, 2, 3, 4]]
    assert ingested.groups.tolist() == [0, 1, 0, 2]
    assert "1 rows have no label" in ingested.notices[0]


def test_keep_saves_a_nearly_empty_column(tmp_path):
    pd.DataFrame({"x": [5] + [0] * 299, "churn": [0, 1] * 150}).to_csv(tmp_path / "t.csv", index=False)
    assert read(tmp_path / "t.csv")[1].set_aside == {"x": "nearly empty"}
    assert read(tmp_path / "t.csv", keep="x")[1].set_aside == {}


def test_a_header_alone_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("x,churn\n")
    with pytest.raises(InputError, match="has no rows"):
        read(tmp_path / "t.csv")
