"""Connecting to a database by its SQLAlchemy URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from brs.errors import InputError
from brs.sources.locations import anchored_url
from brs.sources.references import Place

CONNECT_SECONDS = 10
LOCK_SECONDS = 120  # How long to wait for another transaction to get out of the way.

_PACKAGES = {
    "psycopg": "'psycopg[binary]'",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
}


def database_url(place: Place) -> sa.URL:
    if not place.scheme:
        raise InputError(
            f"{place.shown} is not the URL of a database, such as postgresql://user@host/name or "
            "sqlite:///file.db."
        )
    try:
        url = sa.make_url(anchored_url(place.address, Path()))
    except (ValueError, sa.exc.ArgumentError):  # Their messages quote the part at fault.
        raise InputError(
            f"{place.shown} is not of the form dialect://user:password@host:port/name."
        ) from None
    if "@" in (url.host or ""):
        raise InputError(f"The password in {place.shown} holds an @. Write it as %40.")
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        raise InputError(f"{place.shown} names no file. Write sqlite:///file.db.")
    return url


def sqlite_file(url: sa.URL) -> Path | None:
    if url.get_backend_name() != "sqlite":
        return None
    return Path((url.database or "").removeprefix("file:" if "uri" in url.query else ""))


@contextmanager
def connect(url: sa.URL) -> Iterator[sa.Connection]:
    """A connection of its own. What is not committed is rolled back."""
    try:
        engine = sa.create_engine(
            url, poolclass=sa.NullPool, hide_parameters=True, connect_args=_driver_options(url)
        )
    except sa.exc.NoSuchModuleError:
        raise InputError(
            f"SQLAlchemy knows no database called {url.drivername!r}. Check the URL, or install its dialect."
        ) from None
    except ImportError as error:
        module = (error.name or url.get_driver_name()).partition(".")[0]
        raise InputError(
            f"The database's driver is not installed. Run: pip install {_PACKAGES.get(module, module)}"
        ) from None
    with engine.connect() as connection:
        _limit_lock_waits(connection)
        yield connection


def _limit_lock_waits(connection: sa.Connection) -> None:
    """Left alone, a locked table is awaited for ever, or in MySQL for a year. A user's own limit stays."""
    if connection.dialect.name == "postgresql":
        if connection.exec_driver_sql("SHOW lock_timeout").scalar() == "0":
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'")
    elif connection.dialect.name in ("mysql", "mariadb"):
        connection.exec_driver_sql(
            f"SET SESSION lock_wait_timeout = LEAST(@@lock_wait_timeout, {LOCK_SECONDS})"
        )


def _driver_options(url: sa.URL) -> dict[str, Any]:
    """Left to their drivers, a silent server is awaited for minutes, and a busy file for five seconds."""
    options: dict[str, Any] = {}
    if url.get_backend_name() == "sqlite":
        options = {"timeout": LOCK_SECONDS}
    elif url.drivername.startswith(("postgresql+psycopg", "mysql", "mariadb")):
        options = {"connect_timeout": CONNECT_SECONDS}
    if url.drivername.startswith("postgresql+psycopg"):
        options["client_encoding"] = "utf8"  # From a SQL_ASCII database, text would come as bytes.
    return {name: value for name, value in options.items() if name not in url.query}
