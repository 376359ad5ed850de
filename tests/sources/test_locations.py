import subprocess
import sys
from pathlib import Path

import pytest

from brs.errors import InputError
from brs.job import make_job
from brs.sources.locations import anchored_url, refuse_password


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hunter2@db/crm",
        "postgresql+psycopg://ann@site:hunter2@db:5432/crm",
        "postgresql://ann:12/hunter2@db/crm",
        "postgresql://ann:a@b?hunter2@db/crm",
        "postgresql://${USER}:hunter2${REST}@db/crm",
        "postgresql://ann@db/crm?sslmode=require&password=hunter2",
        "${SERVER}/crm?password=hunter2",
        "mssql+pyodbc:///?odbc_connect=DSN%3Dcrm%3BPWD%3Dhunter2",
        "s3://KEY:hunter2/x@bucket/a.csv",
        "https://hunter2@example.org/a.csv",
        "https://example.org/a.csv?X-Amz-Signature=hunter2",
        "https://example.org/a.csv?sv=1&sig=hunter2",
        "https://example.org/a.csv?api_key=hunter2",
    ],
)
@pytest.mark.parametrize("place", ["data", "score"])
def test_a_literal_credential_is_refused_without_being_repeated(url, place):
    flags = {"data": url} if place == "data" else {"data": "a.csv", "score": {"data": "a.csv", "out": url}}
    with pytest.raises(InputError, match=r"\$\{NAME\}") as caught:
        make_job(flags)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "location",
    [
        "postgresql://ann:${PASSWORD}@db:5432/crm",
        "postgresql://${secret:user}:${secret:crm-password}@db/crm?password=${P}",
        "postgresql://ann@[::1]:5432/crm?sslkey=/keys/ann.key&passfile=/keys/pgpass",
        "postgresql://db:5432/crm?user=ann@site",
        "${secret:warehouse}",
        "sqlite:////data/a:b@c/crm.db",
        "https://example.org:8443/exports/a@b.csv?token=${TOKEN}",
        "abfs://container@account.dfs.core.windows.net/a.csv",
        "s3://bucket/key=1/*.csv?region=eu-west-1",
        "exports/a:b@c?password=x.csv",
    ],
)
def test_other_locations_pass(location):
    assert refuse_password(location) == location


def test_only_relative_sqlite_paths_are_anchored():
    assert anchored_url("sqlite:///a.db?timeout=1", Path("/50%?")) == "sqlite:////50%25%3F/a.db?timeout=1"
    assert anchored_url("sqlite:///~/a.db", Path("/jobs")) == f"sqlite:///{Path.home()}/a.db"
    for url in ("sqlite:////data/a.db", "sqlite:///${FILE}", "sqlite://", "postgresql:///crm", "${URL}"):
        assert anchored_url(url, Path("/jobs")) == url


def test_checking_a_location_imports_nothing_heavy():
    code = "import sys, brs.sources.locations; print({'sqlalchemy', 'pyarrow', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
