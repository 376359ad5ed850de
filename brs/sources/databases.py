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
        engine = sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True, connect_args=_waits(url))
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
        yield connection


def _waits(url: sa.URL) -> dict[str, Any]:
    """Left to their drivers, a silent server is awaited for minutes, and a busy file for five seconds."""
    waits: dict[str, Any] = {}
    if url.get_backend_name() == "sqlite":
        waits = {"timeout": LOCK_SECONDS}
    elif url.drivername.startswith(("postgresql+psycopg", "mysql", "mariadb")):
        waits = {"connect_timeout": CONNECT_SECONDS}
    return {name: seconds for name, seconds in waits.items() if name not in url.query}
