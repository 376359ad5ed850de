"""A job's or a model's columns find the header, and what is skipped reaches the user."""

from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from brs import PropensityClassifier
from brs.assessment import evaluate
from brs.batch import score_batch
from brs.job import Batch, Job, Reading
from brs.scoring import Scoring, named_columns
from brs.sources.opening import open_table
from brs.tables.frames import FrameTable

COLUMNS = ["customer_id", "contract", "tenure_months", "churn"]
NOTICES = [
    "In t.csv, line 2 holds the named columns, so what is above it is skipped.",
    "In t.csv, line 63 is skipped as a total or a note.",
]


@pytest.fixture(scope="module")
def model(customers):
    classifier = PropensityClassifier(preset="fast", models=["rlr"], random_state=0)
    return replace(classifier.fit(customers[COLUMNS[1:3]], customers.churn).model_, id_column="customer_id")


@pytest.fixture
def path(tmp_path, customers):
    rows = customers[COLUMNS][:60].to_csv(index=False)
    (tmp_path / "t.csv").write_text(f"X,X,X,Y\n{rows}(60 rows)\n")
    return str(tmp_path / "t.csv")


@pytest.mark.parametrize("named", [{"target": "churn"}, {"labels": "churn.labels", "id": "customer_id"}])
def test_a_job_finds_its_header(path, named):
    with open_table(Job(data=path, **named)) as table:
        assert (table.columns, table.notices()) == (COLUMNS, NOTICES)


def test_scoring_finds_the_models_header(model, path, customers, tmp_path):
    (scoring,) = score_batch([model], Batch(data=path, out=str(tmp_path / "scores.csv")))
    expected = Scoring(model, FrameTable(customers[:60])).probabilities()[:, 1]
    assert_allclose(pd.read_csv(tmp_path / "scores.csv").score, expected, atol=1e-4)
    assert scoring.notices() == NOTICES


def test_an_evaluation_has_the_tables_notices(model, path):
    with open_table(Reading(data=path), named=named_columns(model)) as table:
        result = evaluate(model, table, "churn", all_rows=True)
    assert (result.n_rows, result.notices) == (60, NOTICES)
