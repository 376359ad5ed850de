import socket
import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from disk import files_limited_to

import brs
from brs.errors import InputError
from brs.files import DiskFull
from brs.job import Reading
from brs.sources import databases, queries
from brs.sources.fingerprint import fingerprint
from brs.sources.locations import anchored_url
from brs.sources.opening import open_table
from brs.tables.cells import read_cells


def read(location, query=None, secrets=None, **options):
    with open_table(Reading(data=location, query=query, **options), secrets) as table:
        blocks = [pa.record_batch(list(b.columns), table.columns) for b in table.blocks(table.columns)]
    return pa.Table.from_batches(blocks).combine_chunks()


def meanings(table):
    """Each cell as the model sees it: a number, a word or None."""
    cells = read_cells([column.chunk(0) for column in table.columns], table.column_names, ".")
    columns = {}
    for i, name in enumerate(table.column_names):
        column = cells.column(i)
        values = columns[name] = [None if np.isnan(x) else x for x in column.numbers.tolist()]
        for row, word in zip(column.word_rows, column.words.to_pylist() if column.words else [], strict=True):
            values[row] = word
    return columns


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(queries, "ROWS_PER_FETCH", 100)
    monkeypatch.setattr(queries, "BYTES_PER_GROUP", 20_000)


def test_postgres_values_mean_what_they_do_in_its_own_export(pg, tmp_path):
    query = """
        SELECT 9000000000000000000 + i AS id, CASE WHEN i > 250 THEN i END AS late, NULL::int AS never,
            (i / 7.0)::numeric(12, 3) AS fee, i / 7.0::float8 AS ratio, (i / 10.0)::real AS single,
            CASE WHEN i = 9 THEN 'NaN' WHEN i < 200 THEN i ELSE i * 1e-9 END::numeric AS amount,
            CASE WHEN i = 5 THEN 'infinity' ELSE date '2026-01-01' + i END AS day,
            timestamp '2026-01-01' + i * interval '1.5 s' AS moment,
            timestamptz '2026-01-01 00:00+02' + i * interval '1 h' AS zoned, i * interval '1 day' AS span,
            md5(i::text)::uuid AS key, lpad(i::text, 5, '0') AS zip, ARRAY[i, 1] AS list,
            jsonb_build_object('a', i) AS doc, int4send(i) AS bytes, i::money AS price,
            (ARRAY['Zoë', E'a,"b"\\nc', '', NULL, '100% :x %s %(y)s'])[1 + i % 5] AS "it's, ""so"" %"
        FROM generate_series(1, 450) i
    """
    with pg.engine.connect() as connection:
        cursor = connection.connection.driver_connection.cursor()
        with cursor.copy(f"COPY ({query}) TO STDOUT (FORMAT csv, HEADER)") as copy:
            (tmp_path / "export.csv").write_bytes(b"".join(map(bytes, copy)))
    result = read(pg.location, f"-- Everything\n{query}; -- That is all")
    assert meanings(result) == meanings(read(str(tmp_path / "export.csv")))
    assert result["id"][0].as_py() == 9000000000000000001


def test_sqlite_columns_may_change_type_in_any_chunk(lite, tmp_path):
    columns = {
        "late": [None] * 250 + list(range(50)),
        "widening": [*range(150), *(i + 0.1 for i in range(150))],
        "worded": [*range(299), "unknown"],
        "mixed": [1, 2.5, "x", None, "007", 2**63 - 1] * 50,
    }
    lite.run("CREATE TABLE t (late, widening, worded, mixed)")
    rows = list(zip(*columns.values(), strict=True))
    with lite.engine.begin() as connection:
        connection.exec_driver_sql("INSERT INTO t VALUES (?, ?, ?, ?)", rows)
    lines = [",".join("" if value is None else str(value) for value in row) for row in [columns, *rows]]
    (tmp_path / "export.csv").write_text("\n".join(lines) + "\n")
    assert meanings(read(lite.location, "SELECT * FROM t")) == meanings(read(str(tmp_path / "export.csv")))

    def print_of(query):
        with open_table(Reading(data=lite.location, query=query)) as table:
            return fingerprint(table)

    assert print_of("SELECT * FROM t") == print_of("SELECT * FROM t ORDER BY mixed, late DESC")
    assert print_of("SELECT * FROM t") != print_of("SELECT * FROM t LIMIT 299")


def test_a_query_gives_the_model_and_scores_of_the_exported_table(database, customers, tmp_path):
    frame = customers.head(600).assign(odd=lambda rows: rows.index % 2 == 1)
    frame.to_sql("customers", database.engine, index=False)
    frame.to_csv(tmp_path / "export.csv", index=False)

    def scores(table):
        rows = table.to_pandas().drop(columns="customer_id")
        y = rows.pop("churn").astype(str)
        model = brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0).fit(rows, y)
        return model.predict_proba(rows)

    from_query = scores(read(database.location, "SELECT * FROM customers"))
    np.testing.assert_array_equal(from_query, scores(read(str(tmp_path / "export.csv"))))


def test_percent_signs_and_colons_are_no_parameters(database):
    database.run("CREATE TABLE t (a int)")
    result = read(database.location, "SELECT 7 % 4 AS a, '5% :x ? %s' AS b WHERE 'ab' LIKE 'a%';")
    assert result.to_pylist() == [{"a": 3, "b": "5% :x ? %s"}]


def test_the_copy_is_private_stable_and_named_for_the_user(lite, scratch):
    lite.run("CREATE TABLE t AS SELECT 1 AS a")
    with open_table(Reading(data=lite.location, query="SELECT a, random() AS r FROM t")) as table:
        assert [folder.stat().st_mode & 0o777 for folder in scratch.iterdir()] == [0o700]
        first, second = (next(table.blocks(["r"])) for _ in range(2))
        assert first.columns == second.columns and first.place(0) == "row 1 of the query's result"
        with pytest.raises(InputError, match="the query's result has no column 'z'"):
            list(table.blocks(["z"]))


def test_memory_does_not_grow_with_the_result(database):
    query = (
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) "
        f"SELECT i, '{'x' * 500}' || i AS text FROM n"
    )
    database.run("CREATE TABLE t (a int)")
    read(database.location, "SELECT 1 AS a")
    tracemalloc.start()
    with open_table(Reading(data=database.location, query=query)):
        peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000  # The rows hold 10 MB.


def test_postgres_keeps_the_rows_behind_a_cursor(pg):
    assert read(pg.location, "SELECT count(*) AS n FROM pg_cursors WHERE name <> ''")["n"][0].as_py() == 1


@pytest.mark.parametrize(
    "query", ["DELETE FROM t RETURNING a", "DROP TABLE t", "SELECT a FROM t; COMMIT; DELETE FROM t; COMMIT"]
)
def test_a_query_cannot_write(database, query):
    database.run("CREATE TABLE t AS SELECT 1 AS a")
    with pytest.raises(InputError, match="Cannot query"):
        read(database.location, query)
    assert database.run("SELECT a FROM t") == [(1,)]


def test_nor_can_a_function_that_it_calls(pg):
    pg.run("CREATE SEQUENCE s")
    with pytest.raises(InputError, match="read-only transaction"):
        read(pg.location, "SELECT nextval('s')")


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("SELECT 1 AS a, 2 AS a", {}, "more than one column named 'a'"),
        ("SELECT 1 AS a WHERE 1 = 0", {}, "returned no rows"),
        ("SELECT * FROM absent", {}, "Cannot query .*absent"),
        ("SELECT 1", {"latest": 2}, "WHERE"),
        (None, {}, "--query"),
    ],
)
def test_bad_queries_are_refused(database, query, options, message):
    database.run("CREATE TABLE t (a int)")
    with pytest.raises(InputError, match=message):
        read(database.location, query, **options)


def test_bad_locations_are_refused(lite, tmp_path):
    for location, message in [
        (lite.location, "no SQLite file"),
        ("sqlite://", "names no file"),
        ("a.csv", "not the URL of a database"),
        ("nosuch://127.0.0.1/crm", "knows no database called 'nosuch'"),
        ([lite.location, lite.location], "one database"),
    ]:
        with pytest.raises(InputError, match=message):
            read(location, "SELECT 1")
    assert not (tmp_path / "crm.db").exists()


def test_a_missing_driver_is_named(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"pip install 'psycopg\[binary\]'"):
        read(f"postgres://127.0.0.1:{closed_port}/crm", "SELECT 1")


def test_an_anchored_sqlite_path_is_found_in_an_awkward_folder(lite, tmp_path):
    lite.run("CREATE TABLE t AS SELECT 1 AS a")
    folder = tmp_path / "50%20 of? #1"
    folder.mkdir()
    (tmp_path / "crm.db").rename(folder / "crm.db")
    assert read(anchored_url("sqlite:///crm.db", folder), "SELECT a FROM t").num_rows == 1


def test_passwords_are_escaped_and_may_be_secrets(pg, postgres):
    password, user = "p@ss:/w?#%41 &é+", postgres.database
    pg.run(f"CREATE ROLE {user} LOGIN PASSWORD '{password}'")
    rest = f"127.0.0.1:{postgres.port}/{postgres.database}"
    secrets = {"crm-password": password, "url": postgres.render_as_string(hide_password=False)}.__getitem__
    for location in (
        f"postgres://{user}:${{secret:crm-password}}@{rest}",
        f"postgresql://{user}@{rest}?password=${{secret:crm-password}}",
        "${secret:url}",
    ):
        assert read(location, "SELECT 1 AS a", secrets).num_rows == 1


def test_no_failure_shows_a_password(pg, postgres, closed_port, refusal, monkeypatch):
    password = postgres.password
    message = refusal(lambda: read(pg.location, "SELEC 1"), password)
    assert "syntax error" in message and "${CRM_PASSWORD}" in message
    down = pg.location.replace(f":{postgres.port}/", f":{closed_port}/")
    assert "refused" in refusal(lambda: read(down, "SELECT 1"), password)
    monkeypatch.setenv("CRM_PASSWORD", "wrong/horse")
    assert "authentication failed" in refusal(lambda: read(pg.location, "SELECT 1"), "horse")
    for url in (
        f"postgresql://brs:horse@staple@127.0.0.1:{closed_port}/crm",
        "postgresql://127.0.0.1:horse/crm",
        "brs:horse@127.0.0.1/crm",
    ):
        monkeypatch.setenv("URL", url)
        assert "${URL}" in refusal(lambda: read("${URL}", "SELECT 1"), "horse", "staple")


def test_a_server_that_never_answers_is_given_up(monkeypatch):
    pytest.importorskip("psycopg")
    monkeypatch.setattr(databases, "CONNECT_SECONDS", 2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(InputError, match="timeout"):
        read(f"postgresql://127.0.0.1:{silent.getsockname()[1]}/crm", "SELECT 1")


def test_the_copy_left_by_a_killed_run_is_cleared_by_the_next(lite, scratch):
    lite.run("CREATE TABLE t AS SELECT 1 AS a")
    code = (
        "import os, sys; from brs.job import Reading; from brs.sources.opening import open_table\n"
        "with open_table(Reading(data=sys.argv[1], query='SELECT a FROM t')): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", code, lite.location]).returncode == -9
    assert list(scratch.iterdir())
    read(lite.location, "SELECT a FROM t")
    assert not list(scratch.iterdir())


def test_a_full_scratch_folder_is_named(lite, scratch):
    lite.run("CREATE TABLE t AS SELECT 1 AS a")
    with pytest.raises(DiskFull, match=f"{scratch}.*TMPDIR"), files_limited_to(1 << 20):
        read(lite.location, "SELECT hex(zeroblob(1000000)) AS a")


def test_a_locked_table_is_not_awaited_for_ever(pg, monkeypatch):
    monkeypatch.setattr(databases, "LOCK_SECONDS", 0.2)
    pg.run("CREATE TABLE held (x int)")
    with pg.engine.connect() as holder:
        holder.exec_driver_sql("LOCK TABLE held")
        with pytest.raises(InputError, match="lock timeout"):
            read(pg.location, "SELECT * FROM held")


def test_a_database_without_an_encoding_or_iso_dates_is_read(pg):
    name = f"{pg.engine.url.database}_ascii"
    with pg.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.exec_driver_sql(
            f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'"
        )
        connection.exec_driver_sql(f"ALTER DATABASE {name} SET DateStyle = 'SQL, DMY'")
        found = read(f"{pg.location}_ascii", "SELECT 'Zoë' AS name, DATE '2026-02-01' AS day")
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    assert found.to_pylist() == [{"name": "Zoë", "day": "2026-02-01"}]
