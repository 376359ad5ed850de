from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from brs.assessment import evaluate
from brs.errors import InputError
from brs.tables.frames import FrameTable
from support import outcome_of


@pytest.fixture(scope="module")
def model(customers):
    return outcome_of(customers[:1500], id="customer_id", models=["binary_rf"]).model


def measured(model, table, **options):
    return evaluate(model, FrameTable(table), title="churn version 2", **options)


def test_rows_that_the_model_learnt_from_are_left_out_whatever_their_order_and_ids(model, customers):
    honest = measured(model, customers[1500:])
    assert (honest.n_rows, honest.n_trained_on) == (1000, 0)
    mixed = measured(model, customers[700:].sample(frac=1, random_state=0).assign(customer_id=1))
    assert mixed.metrics.auc == pytest.approx(honest.metrics.auc)
    assert "800 of these 1,800 rows are those that churn version 2 learnt from" in mixed.notices[0]


def test_the_training_table_is_refused_unless_all_rows_are_asked_for(model, customers):
    with pytest.raises(InputError, match=r"churn version 2 learnt from.*--all-rows"):
        measured(model, customers[:1500])
    assert measured(model, customers[:1500], all_rows=True).metrics.auc > model.validated_auc + 0.05


def test_a_model_without_a_record_says_that_it_cannot_tell(model, customers):
    assert "no record of the rows" in measured(replace(model, record=None), customers).notices[0]


@pytest.mark.parametrize("n_levels", [2, 20])
def test_rows_that_only_look_like_training_rows_are_measured(n_levels):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(n_levels, size=(5000, 3)), columns=list("abc"))
    table["churn"] = rng.random(5000) < 0.1 + 0.5 * table.a / n_levels
    model = outcome_of(table[:2000], models=["rlr"]).model
    assert measured(model, table[2000:]).n_trained_on == 0
    with pytest.raises(InputError, match="learnt from"):
        measured(model, table[:2000])


def test_an_unchanged_customer_of_a_later_period_is_new(customers):
    months = [customers[800 * i : 800 * (i + 1)].assign(month=f"2024-0{i + 1}") for i in range(3)]
    model = outcome_of(pd.concat(months), id="customer_id", time="month", models=["rlr"]).model
    found = measured(model, pd.concat([months[2], months[2].assign(month="2024-04")]))
    assert (found.n_rows, found.n_trained_on) == (800, 800)
