"""MariaDB as a source and as a destination."""

import os
import shutil
import subprocess
import tempfile
from contextlib import suppress

import pyarrow as pa
import pytest
import sqlalchemy as sa

from brs.errors import InputError
from brs.job import Reading
from brs.sources import databases
from brs.sources.delivery import check_delivery, deliver
from brs.sources.opening import open_table
from brs.tables.cells import as_text
from support import wait_until


@pytest.fixture(scope="module")
def url():
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("MariaDB is not installed")
    with tempfile.TemporaryDirectory() as folder:  # A socket's path must be short.
        options = ["--skip-networking", "--skip-grant-tables", "--sql-mode=", f"--user={os.geteuid()}"]
        command = [program, "--no-defaults", f"--datadir={folder}", f"--socket={folder}/s", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            address = f"mysql+pymysql://root@localhost/{{}}?unix_socket={folder}/s"

            def is_ready():
                assert server.poll() is None
                with suppress(sa.exc.OperationalError):
                    run(address.format(""), "CREATE DATABASE crm CHARACTER SET utf8mb4")
                    return True

            try:
                wait_until(is_ready)
                yield address.format("crm")
            finally:
                server.kill()


def run(url, *statements):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


def read(url, query):
    with open_table(Reading(data=url, query=query)) as table:
        (block,) = table.blocks(table.columns)
        return [as_text(column, "")[0].as_py() for column in block.columns]


def test_values_are_read_as_written(url):
    run(
        url,
        "CREATE TABLE kinds (id BIGINT UNSIGNED, fee DECIMAL(8, 2), day DATE, never DATE, name TEXT, b BOOL)",
        "INSERT INTO kinds VALUES (18446744073709551615, 9.99, '2026-12-31', '0000-00-00', 'Zoë', TRUE)",
    )
    written = ["18446744073709551615", "9.99", "2026-12-31", "0000-00-00", "Zoë", "1"]
    assert read(url, "SELECT * FROM kinds WHERE name LIKE 'Z%'") == written
    with pytest.raises(InputError, match="READ ONLY"):
        read(url, "DELETE FROM kinds RETURNING id")


def test_a_locked_table_is_not_awaited_for_ever(url, monkeypatch):
    monkeypatch.setattr(databases, "LOCK_SECONDS", 1)
    run(url, "CREATE TABLE held (x INT)")
    with sa.create_engine(url, poolclass=sa.NullPool).connect() as holder:
        holder.exec_driver_sql("LOCK TABLES held WRITE")
        with pytest.raises(InputError, match="Lock wait timeout"):
            read(url, "SELECT * FROM held")


def test_scores_replace_the_earlier_ones(url):
    for key in ("007", "é"):
        check_delivery(url, "scores", [], id_column="id")
        deliver([pa.record_batch({"id": [key], "score": [0.5], "decile": [3]})], url, "scores")
        assert run(url, "SELECT * FROM scores") == [(key, 0.5, 3)]
