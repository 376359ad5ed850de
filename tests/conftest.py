import os
from pathlib import Path
from uuid import uuid4

import pytest

from brs.synthetic import telecom_customers


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark tables. Tests that need it skip without it, except in CI."""
    folder = Path(os.environ.get("BRS_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "tasks.json").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no benchmark tables in {folder}")
    return folder


@pytest.fixture
def postgres():
    """The SQLAlchemy URL, with password, of an empty database on the server that `.ci/postgres` starts."""
    if not os.environ.get("BRS_TEST_POSTGRES"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no server: run under .ci/postgres")
    import sqlalchemy

    server, name = sqlalchemy.make_url(os.environ["BRS_TEST_POSTGRES"]), f"test_{uuid4().hex}"
    engine = sqlalchemy.create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        yield server.set(database=name)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


@pytest.fixture(scope="session")
def customers():
    """A small synthetic table with a `customer_id` and a `churn` label. Tests must not change it."""
    return telecom_customers(2500, seed=7)
