import csv

import numpy as np
import pandas as pd
import pytest

import brs
from brs.batch import score_batch
from brs.explain.reasons import strongest
from brs.job import Batch


def fit(frame, y, **options):
    return brs.PropensityClassifier(preset="fast", models=["rlr"], random_state=0, **options).fit(frame, y)


@pytest.fixture(scope="module")
def estimator():
    rng, n = np.random.default_rng(0), 4000
    contract = rng.choice(["Monthly", "Two year"], n)
    fee = np.where(rng.random(n) < 0.2, np.nan, rng.integers(10, 90, n))
    odd = rng.choice(["=1+1", 'a, "b"'], n)
    risk = 3 * (contract == "Monthly") + 4 * np.isnan(fee) + 1.2 * (odd == "=1+1") - 4.5
    frame = pd.DataFrame({"contract": contract, "monthly fee": fee, "=cmd": odd})
    return fit(frame, risk + rng.logistic(size=n) > 0)


def written(estimator, folder, text, reasons):
    (folder / "new.csv").write_text(text)
    score_batch(
        [estimator.model_], Batch(data=str(folder / "new.csv"), out=str(folder / "out.csv"), reasons=reasons)
    )
    with (folder / "out.csv").open(newline="") as file:
        return [row[2:] for row in csv.reader(file)]


def test_reasons_are_in_the_files_own_words_and_stay_text(estimator, tmp_path):
    text = '=cmd;Monthly_Fee;CONTRACT\n=1+1;?; TWO year\n"a, ""b""";50,50;Monthly\n'
    header, first, second = written(estimator, tmp_path, text, 4)
    assert header == ["reason_1", "reason_2", "reason_3", "reason_4"]
    assert first == [
        "Monthly_Fee is missing, raises",
        "CONTRACT = TWO year, lowers",
        "'=cmd = =1+1, raises",
        "",
    ]
    assert second[0] == "CONTRACT = Monthly, raises"
    assert set(second[1:]) == {"Monthly_Fee = 50,50, lowers", '\'=cmd = a, "b", lowers', ""}


def test_reasons_follow_the_contributions(customers):
    X = customers.drop(columns=["customer_id", "churn"])
    X["contract"] = X.contract.astype("category")
    estimator = fit(X, customers.churn)
    table, found = estimator.scores(X, reasons=3), estimator.contributions(X).drop(columns="(baseline)")
    for row in range(0, len(X), 50):
        for rank, column in enumerate(found.loc[row].abs().nlargest(3).index, 1):
            value = X[column][row]
            shown = (
                f"= {value}"
                if isinstance(value, str)
                else "is missing"
                if np.isnan(value)
                else f"= {value:g}"
            )
            effect = "raises" if found[column][row] > 0 else "lowers"
            assert table[f"reason_{rank}"][row] == f"{column} {shown}, {effect}"


def test_with_more_classes_they_explain_the_prediction():
    frame = pd.DataFrame({"x": np.tile(["p", "q", "r"], 60)})
    table = fit(frame, frame.x.str.upper().rename("y"), guard_leaks=False).scores(frame[:3], reasons=1)
    assert table.prediction.tolist() == ["P", "Q", "R"]
    assert table.reason_1.tolist() == ["x = p, raises", "x = q, raises", "x = r, raises"]


def test_a_date_is_one_reason_however_many_variables_it_gives():
    rng, n = np.random.default_rng(0), 2000
    age = rng.integers(1000, size=n)
    joined = pd.Series(pd.Timestamp("2025-06-30") - pd.to_timedelta(age, "D"))
    frame = pd.DataFrame({"joined": joined, "noise": rng.random(n)})
    estimator = fit(frame, (200 - age) / 100 + rng.logistic(size=n) > 0, as_of="2025-06-30")
    assert len(estimator.model_.variables) > 2
    new = pd.DataFrame({"joined": pd.to_datetime(["2025-06-20", "2023-01-10", None]), "noise": 0.5})
    table = estimator.scores(new, reasons=3, as_of="2025-06-30")
    assert table.reason_1[:2].tolist() == ["joined = 2025-06-20, raises", "joined = 2023-01-10, lowers"]
    assert table.loc[2, ["reason_1", "reason_2"]].str.startswith("joined is missing").sum() == 1
    assert table.reason_3.isna().all()
    p = estimator.predict_proba(new, as_of="2025-06-30")
    assert estimator.contributions(new, as_of="2025-06-30").sum(axis=1).tolist() == pytest.approx(
        np.log(p[:, 1] / p[:, 0])
    )


def test_equals_keep_their_order_and_nothing_is_no_reason():
    contributions = np.array([[0.5, -2, 0, -0.5], [1e-12, 0, 0, 0]])
    assert strongest(contributions, 9).T.tolist() == [[1, 0, 3, -1], [-1] * 4]
