import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import brs
from brs.batch import score_batch
from brs.errors import InputError
from brs.job import Batch
from brs.sources.delivery import check_delivery, deliver
from brs.sources.references import resolve
from brs.sources.score_tables import TableName, replace_rows

OLD = [("a", 0.5, 1), ("b", 0.5, 1)]


def scores(ids, name="id", **more):
    columns = {name: ids, "score": [0.5] * len(ids), "decile": pa.array([1] * len(ids), pa.int8())}
    return pa.record_batch(columns | more)


def write(database, *batches, table="scores"):
    check_delivery(database.location, table, [], id_column=batches[0].schema.names[0])
    deliver(batches, database.location, table)


def replace(database, batches):
    replace_rows(resolve(database.location), TableName(None, "scores"), scores(["a"]).schema, batches)


def rows(database):
    return database.run("SELECT * FROM scores ORDER BY 1")


def test_values_arrive_exactly(database):
    ids = ["007", "", None, 'a,"b"\nc', "\\.", "\\N", "=1+1", "Zoë", "'); DROP TABLE scores; --"]
    batch = pa.record_batch(
        {"id": ids, "score": [1 / 3] * 9, "decile": range(9), "contact": [True] * 9, "reason_1": ids}
    )
    write(database, batch[:4], batch[:0], batch[4:])
    assert database.run("SELECT * FROM scores ORDER BY decile") == [
        (x, 1 / 3, i, True, x) for i, x in enumerate(ids)
    ]


def test_indexes_and_views_survive_while_columns_come_and_go(database):
    write(database, scores(["a", "b"]))
    database.run("CREATE UNIQUE INDEX one ON scores (id)", "CREATE VIEW best AS SELECT id FROM scores")
    write(database, scores(["c"], reason_1=["fee"]))
    assert rows(database) == [("c", 0.5, 1, "fee")]
    write(database, scores(["d"]))
    assert rows(database) == [("d", 0.5, 1, None)] and database.run("SELECT * FROM best") == [("d",)]
    with pytest.raises(InputError, match=r"(?i)Cannot write the table 'scores'.*unique"):
        write(database, scores(["e", "e"], reason_2=["x", "y"]))
    assert rows(database) == [("d", 0.5, 1, None)]
    with pytest.raises(InputError, match="is a view"):
        write(database, scores(["a"]), table="best")


def test_classes_may_change(database):
    write(database, pa.record_batch({"id": ["a"], "p_x": [0.5], "prediction": ["x"]}))
    write(database, pa.record_batch({"id": ["a"], "p_y 5%": [0.25], "prediction": ["y"]}))
    assert rows(database) == [("a", None, "y", 0.25)]


@pytest.mark.parametrize("name", ['x"; DROP TABLE kept; --', "Select 100% :a ?", "a.b", "%(x)s", "Zoë"])
def test_awkward_names_stay_text(database, name):
    schema = "main" if database.engine.name == "sqlite" else "public"
    database.run("CREATE TABLE kept (a int)")
    quoted = '"' + name.replace('"', '""') + '"'
    write(database, scores(["a"], name), table=f"{schema}.{quoted}")
    write(database, scores(["b"], name, **{f"p_{name}": [0.25], "prediction": ["x"]}), table=quoted)
    assert database.run("SELECT * FROM kept", f"SELECT {quoted}, score FROM {quoted}") == [("b", 0.5)]


@pytest.mark.parametrize(
    "columns",
    [
        "id, 1 AS tenure, 1 AS churn",
        "id",
        "id, 700 AS score",
        "id, 1 AS p_code, 1 AS score, 1 AS decile",
        "email, 1 AS score, 1 AS decile",
    ],
)
def test_another_kind_of_table_is_never_emptied(database, columns):
    database.run(f"CREATE TABLE scores AS SELECT 'a' AS {columns}")
    before = rows(database)
    with pytest.raises(InputError, match="not replaced"):
        check_delivery(database.location, "scores", [], id_column="id")
    with pytest.raises(InputError, match="not replaced"):
        deliver([scores(["z"])], database.location, "scores")
    assert rows(database) == before


def test_a_table_made_beforehand_keeps_its_types(database):
    database.run("CREATE TABLE scores (customerid bigint PRIMARY KEY, score real)")
    write(database, scores(["12"], "CustomerID"))
    assert rows(database) == [(12, 0.5, 1)]


def test_an_error_in_scoring_leaves_the_old_rows_and_is_not_reworded(database):
    def failing():
        yield scores(["c"])
        raise ZeroDivisionError

    write(database, scores(["a", "b"]))
    with pytest.raises(ZeroDivisionError):
        deliver(failing(), database.location, "scores")
    assert rows(database) == OLD


def test_readers_see_the_old_rows_until_the_end(database):
    def watched():
        for name in "cd":
            yield scores([name])
            assert rows(database) == OLD

    write(database, scores(["a", "b"]))
    replace(database, watched())
    assert [row[0] for row in rows(database)] == ["c", "d"]


def test_a_kill_midway_leaves_the_old_rows(database):
    write(database, scores(["a", "b"]))
    code = """
import os, sys, pyarrow as pa
from brs.sources.references import resolve
from brs.sources.score_tables import TableName, replace_rows
batch = pa.record_batch({"id": ["x" * 1000] * 5000, "score": [0.1] * 5000, "decile": [1] * 5000})
def batches():
    yield batch
    os.kill(os.getpid(), 9)
replace_rows(resolve(sys.argv[1]), TableName(None, "scores"), batch.schema, batches())
"""
    assert subprocess.run([sys.executable, "-c", code, database.location]).returncode == -9
    assert rows(database) == OLD
    write(database, scores(["c"]))
    assert rows(database) == [("c", 0.5, 1)]


@pytest.mark.parametrize("exists", [False, True])
def test_two_writers_take_turns(database, exists):
    if exists:
        write(database, scores(["old"]))
    begun, overtaken = threading.Event(), threading.Event()

    def slow():
        yield scores(["first"])
        begun.set()
        assert not overtaken.wait(0.4)
        yield scores(["first again"])

    def quick():
        overtaken.set()
        yield scores(["second"])

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(replace, database, slow())
        assert begun.wait(60)
        replace(database, quick())
        first.result()
    assert rows(database) == [("second", 0.5, 1)]


def test_grants_survive_and_missing_rights_are_found_early(pg, postgres, monkeypatch):
    user = postgres.database
    pg.run(f"CREATE ROLE {user} LOGIN PASSWORD 'open sesame'", "CREATE SCHEMA crm")
    write(pg, scores(["a"]), table="crm.scores")
    pg.run(f"GRANT USAGE ON SCHEMA crm TO {user}", f"GRANT SELECT ON crm.scores TO {user}")
    write(pg, scores(["b"]), table="crm.scores")
    assert pg.run(f"SET ROLE {user}", "SELECT id FROM crm.scores") == [("b",)]
    monkeypatch.setenv("CRM_PASSWORD", "open sesame")
    location = pg.location.replace("//brs:", f"//{user}:")
    for table, message in [
        ("crm.scores", "Grant INSERT and DELETE"),
        ("crm.other", "Grant CREATE"),
        ("absent.scores", "no schema 'absent'"),
        ("é" * 32, "63 bytes"),
    ]:
        with pytest.raises(InputError, match=message):
            check_delivery(location, table, [], id_column="id")


def test_a_wrong_password_is_refused_early_and_not_shown(pg, refusal, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", "wrong horse")
    assert "authentication failed" in refusal(lambda: write(pg, scores(["a"])), "horse")
    assert "authentication failed" in refusal(lambda: deliver([scores(["a"])], pg.location, "t"), "horse")


def test_a_check_creates_nothing_and_refuses_mismatched_settings(lite, tmp_path):
    check_delivery(lite.location, "scores", [], id_column="id")
    assert not (tmp_path / "crm.db").exists()
    for out, table, message in [
        (lite.location, None, "--table"),
        ("scores.csv", "scores", "not the URL of a database"),
        (lite.location, "a.b.c", "not a table's name"),
        (lite.location, "scores", "Name the id column"),
        (lite.location, "", "not a table's name"),
    ]:
        with pytest.raises(InputError, match=message):
            check_delivery(out, table, [])


def test_a_query_is_scored_into_a_table_that_joins_back(database, customers, tmp_path):
    frame = customers.head(400).assign(customer_id=range(2**62, 2**62 + 400))
    frame.to_sql("customers", database.engine, index=False)
    rows = frame.drop(columns=["customer_id", "churn"])
    fitted = brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0).fit(rows, frame["churn"])
    where = {"data": database.location, "query": "SELECT * FROM customers", "out": database.location}
    score_batch([fitted.model_], Batch(**where, table="scores", id="customer_id"))
    joined = database.run("SELECT score FROM scores JOIN customers USING (customer_id) ORDER BY customer_id")
    assert [score for (score,) in joined] == fitted.predict_proba(rows)[
        :, fitted.model_.classes.positive
    ].tolist()
    with pytest.raises(InputError, match="not replaced"):
        score_batch([fitted.model_], Batch(**where, table="customers", id="customer_id"))
    named = where | {"query": 'SELECT *, customer_id AS "Score" FROM customers'}
    for _ in range(2):
        score_batch([fitted.model_], Batch(**named, table="named", id="Score"))
    assert database.run('SELECT min("Score_id"), count(score) FROM named') == [(2**62, 400)]
    with pytest.raises(InputError, match="Cast such text"):
        score_batch([fitted.model_], Batch(**where, table="scores", id="customer_id", decimal=","))


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    deliver([scores(["a"])], "~/scores.csv", None)
    deliver([scores(["a"])], "sqlite:///~/crm.db", "scores")
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"scores.csv", "crm.db"}


def test_oracle_gets_an_id_that_can_be_joined_and_a_name_that_is_found_again():
    import sqlalchemy as sa
    from sqlalchemy.dialects import oracle

    from brs.sources.score_tables import TableName, _sql_type

    table = TableName.parse("scores").table(sa.Column("id", _sql_type(pa.string())))
    assert "VARCHAR2(4000 CHAR)" in str(sa.schema.CreateTable(table).compile(dialect=oracle.dialect()))
    assert oracle.dialect().denormalize_name(table.name) == "scores"
