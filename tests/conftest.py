import os
from pathlib import Path

import pytest

from brs.synthetic import telecom_customers


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark tables. Tests that need it skip without it, except in CI."""
    folder = Path(os.environ.get("BRS_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "tasks.json").exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no benchmark tables in {folder}")
    return folder


@pytest.fixture(scope="session")
def customers():
    """A small synthetic table with a `customer_id` and a `churn` label. Tests must not change it."""
    return telecom_customers(2500, seed=7)
