from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from brs import PropensityClassifier
from brs.errors import InputError
from brs.scoring import Scoring, evaluate
from brs.tables.frames import FrameTable
from brs.tables.parts import FileTable

USED = ["contract", "monthly_fee", "support_calls", "tenure_months"]


def fit(frame, y):
    return PropensityClassifier(preset="fast", models=["rlr"], random_state=0).fit(frame, y).model_


@pytest.fixture(scope="module")
def model(customers):
    return replace(fit(customers[[*USED, "fax_line"]], customers.churn), id_column="customer_id")


@pytest.fixture
def rows(customers):
    return customers[:60].copy()


@pytest.fixture
def score(model, tmp_path):
    def run(frame, **options):
        frame.to_csv(tmp_path / "new.csv", index=False, **options)
        scoring = Scoring(model, FileTable([str(tmp_path / "new.csv")]))
        result = pa.Table.from_batches(scoring.batches()).to_pydict()
        return result | {"notices": scoring.notices()}

    return run


def test_the_table_of_scores(model, score, rows):
    result = score(rows)
    assert list(result) == ["customer_id", "score", "decile", "notices"]
    assert result["customer_id"] == rows.customer_id.tolist()
    assert_allclose(result["score"], Scoring(model, FrameTable(rows)).probabilities()[:, 1])
    assert result["decile"] == [1 + (model.decile_edges >= s).sum() for s in result["score"]]
    assert result["notices"] == []


def test_layout_and_unused_columns_do_not_matter(score, rows):
    expected = score(rows)["score"]
    assert score(rows.iloc[:, ::-1].rename(columns=str.upper).assign(extra=1))["score"] == expected
    assert score(rows[USED], sep=";", decimal=",")["score"] == expected
    assert score(rows.assign(fax_line="yes", contract=" " + rows.contract.str.title()))["score"] == expected


def test_a_row_scores_the_same_alone(score, rows):
    batch, alone = score(rows), score(rows[7:8])
    assert alone["score"] == pytest.approx(batch["score"][7:8], rel=1e-12)
    assert alone["decile"] == batch["decile"][7:8]


def test_a_missing_column_is_named(score, rows):
    with pytest.raises(InputError, match="no column 'contract'"):
        score(rows.drop(columns="contract"))


def test_an_unreadable_number_is_located(score, rows):
    with pytest.raises(InputError, match=r"'monthly_fee'.*row 3 of new\.csv has '1\.281\.501'"):
        score(rows[:3].assign(monthly_fee=["1.5", "2", "1.281.501"]))


def test_unseen_levels_and_emptied_columns_are_reported(score, rows):
    emptied, unseen = score(rows.assign(contract="weekly", monthly_fee=None))["notices"]
    assert "'monthly_fee': filled in training, but empty" in emptied
    assert "60 in 'contract'" in unseen


def test_a_blank_is_not_zero_and_extremes_score_finitely(score, rows):
    cells = ["", "NA", "0", "inf", "-inf", "1e39", "9999999999"]
    scores = score(rows.iloc[[0] * 7].assign(support_calls=cells))["score"]
    assert scores[0] == scores[1] != scores[2]
    assert all(0 < value < 1 for value in scores)


def test_ids_stay_as_written_and_padding_rows_are_skipped(score, rows):
    ids = ["007", "7", "1234567890123456789", "02116", "NA"]
    assert score(rows[:5].assign(customer_id=ids).reindex(range(8)))["customer_id"] == ids
    with pytest.raises(InputError, match="no rows"):
        score(rows[:0])


def test_a_footer_is_reported_and_padding_is_not(score, rows):
    padded = rows.reindex(range(63))
    assert score(padded)["notices"] == []
    padded.loc[62, "customer_id"] = "(60 rows)"
    assert "1 rows have no value" in score(padded)["notices"][0]


def test_several_classes_get_a_probability_each():
    frame = pd.DataFrame({"x": np.tile([1, 2, 3], 60)})
    y = frame.x.map({1: "a", 2: "b", 3: "c"}).rename("y")
    (batch,) = Scoring(fit(frame, y), FrameTable(frame[:3])).batches()
    assert batch.schema.names == ["p_a", "p_b", "p_c", "prediction"]
    assert batch["prediction"].to_pylist() == ["a", "b", "c"]
    assert_allclose(batch.to_pandas().iloc[:, :3].sum(axis=1), 1)


def test_missingness_alone_is_found():
    y = np.arange(300) % 4 == 0
    frame = pd.DataFrame({"x": np.where(y, np.nan, 1.0)})
    assert roc_auc_score(y, Scoring(fit(frame, y), FrameTable(frame)).probabilities()[:, 1]) == 1


def test_evaluation_leaves_blank_labels_out(model, customers):
    result = evaluate(model, FrameTable(customers.assign(churn=customers.churn.mask(customers.index < 10))))
    scores = Scoring(model, FrameTable(customers[10:])).probabilities()[:, 1]
    assert result.n_rows == 2490
    assert result.metrics.auc == pytest.approx(roc_auc_score(customers.churn[10:], scores))
    assert "10 rows have no label" in result.notices[0]
