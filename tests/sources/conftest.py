import logging
import socket
import tempfile
from dataclasses import dataclass

import pytest
import sqlalchemy as sa


@dataclass(frozen=True)
class Database:
    location: str
    engine: sa.Engine

    def run(self, *statements):
        """The rows of the last statement."""
        with self.engine.begin() as connection:
            for statement in statements:
                result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
            return [tuple(row) for row in result] if result.returns_rows else None


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The temporary folder, which every test must leave empty."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def lite(tmp_path):
    location = f"sqlite:///{tmp_path}/crm.db"
    return Database(location, sa.create_engine(location, poolclass=sa.NullPool))


@pytest.fixture
def pg(postgres, monkeypatch):
    monkeypatch.setenv("CRM_PASSWORD", postgres.password)
    location = f"postgresql://brs:${{CRM_PASSWORD}}@127.0.0.1:{postgres.port}/{postgres.database}"
    return Database(location, sa.create_engine(postgres, poolclass=sa.NullPool))


@pytest.fixture(params=["lite", "pg"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can take it, but not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def refusal(caplog):
    """The message with which `action` is refused, after checking that no trace of it holds `secrets`."""
    from brs.errors import InputError

    def refusal(action, *secrets):
        for name in ("", "sqlalchemy", "psycopg"):
            caplog.set_level(logging.DEBUG, name)
        with pytest.raises(InputError) as caught:
            action()
        assert caught.value.__cause__ is None and caught.value.__context__ is None
        assert not [secret for secret in secrets if secret in repr(caught.value) + caplog.text]
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal
