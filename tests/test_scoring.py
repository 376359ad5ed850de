from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

from brs import PropensityClassifier
from brs.assessment import evaluate
from brs.contacts import mark_best
from brs.errors import InputError
from brs.scoring import Scoring
from brs.serving import ServedModel
from brs.synthetic import telecom_customers
from brs.tables.frames import FrameTable
from brs.tables.parts import FileTable

USED = ["contract", "monthly_fee", "support_calls", "tenure_months"]


def fit(frame, y):
    return (
        PropensityClassifier(guard_leaks=False, preset="fast", models=["rlr"], random_state=0)
        .fit(frame, y)
        .model_
    )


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
    padded.loc[62, "customer_id"] = "subtotal"
    assert "1 rows have no value" in score(padded)["notices"][0]


def test_padding_is_no_drift(model, rows):
    plain, padded = (Scoring(model, FrameTable(rows.reindex(range(n)))) for n in (len(rows), 500))
    for scoring in (plain, padded):
        list(scoring.batches())
    assert padded.drift() == plain.drift()
    assert_allclose(padded.missing_shares(), plain.missing_shares())


def test_several_classes_get_a_probability_each():
    frame = pd.DataFrame({"x": np.tile([1, 2, 3], 60)})
    y = frame.x.map({1: "a", 2: "b", 3: "c"}).rename("y")
    (batch,) = Scoring(fit(frame, y), FrameTable(frame[:3])).batches()
    assert batch.schema.names == ["p_a", "p_b", "p_c", "prediction"]
    assert batch["prediction"].to_pylist() == ["a", "b", "c"]
    assert_allclose(batch.to_pandas().iloc[:, :3].sum(axis=1), 1)


def test_several_classes_have_nobody_to_contact():
    frame = pd.DataFrame({"x": np.tile([1, 2, 3], 60)})
    with pytest.raises(InputError, match="--top needs one score"):
        Scoring(fit(frame, frame.x.rename("y")), FrameTable(frame)).table(top=5)
    with pytest.raises(InputError, match="value and cost need two classes"):
        PropensityClassifier(value=5, cost=1).fit(frame, frame.x.rename("y"))


def test_missingness_alone_is_found():
    y = np.arange(300) % 4 == 0
    frame = pd.DataFrame({"x": np.where(y, np.nan, 1.0)})
    assert roc_auc_score(y, Scoring(fit(frame, y), FrameTable(frame)).probabilities()[:, 1]) == 1


def test_the_served_model_logs_its_notices(model, customers, caplog):
    ServedModel(model).predict(customers[:50].assign(monthly_fee=None))
    assert "'monthly_fee': filled in training, but empty" in caplog.text


def test_evaluation_leaves_blank_labels_out(model):
    customers = telecom_customers(2500, seed=8)
    result = evaluate(model, FrameTable(customers.assign(churn=customers.churn.mask(customers.index < 10))))
    scores = Scoring(model, FrameTable(customers[10:])).probabilities()[:, 1]
    assert result.n_rows == 2490
    assert result.metrics.auc == pytest.approx(roc_auc_score(customers.churn[10:], scores))
    assert "10 rows have no label" in result.notices[0]


@pytest.mark.parametrize("beside", [False, True])
def test_evaluation_counts_rows_by_their_weights(model, beside):
    customers = telecom_customers(2500, seed=8)
    table = customers.assign(w=1.0 + customers.index % 4, churn=customers.churn.mask(customers.index < 10))
    table.loc[3, "w"] = None  # A row without a label needs no weight.
    labels = pa.array(table.churn.fillna(""), pa.string()) if beside else None
    weighted = evaluate(model, FrameTable(table), labels=labels, weight="W").metrics
    repeated = evaluate(model, FrameTable(table[10:].loc[table.index[10:].repeat(table.w[10:])])).metrics
    assert weighted.as_dict() == pytest.approx(repeated.as_dict())
    table.loc[20, "w"] = 0
    with pytest.raises(InputError, match="above 0, but row 21"):
        evaluate(model, FrameTable(table), labels=labels, weight="w")
    with pytest.raises(InputError, match="2,500 rows, but there are 9 labels"):
        evaluate(model, FrameTable(table), labels=pa.array(["yes"] * 9), weight="w")


def test_rows_above_the_cut_off_are_to_be_contacted(model, rows):
    cutoff = np.sort(Scoring(model, FrameTable(rows)).probabilities()[:, 1])[-8]
    scoring = Scoring(replace(model, contact_above=cutoff), FrameTable(rows))
    result = scoring.table().to_pandas()
    assert list(result) == ["customer_id", "score", "decile", "contact"]
    assert result.contact.tolist() == (result.score > cutoff).tolist()
    assert scoring.n_contacts == 7


@pytest.mark.parametrize("top", [1, 25, 60, 10**12])
def test_a_budget_replaces_the_cut_off_and_is_not_spent_on_padding(model, rows, top):
    scoring = Scoring(replace(model, contact_above=0.0), FrameTable(rows.reindex(range(70))))
    result = pa.Table.from_batches(scoring.batches(top=top)).to_pandas()
    assert result.customer_id.equals(rows.customer_id)
    assert result.contact.tolist() == (result.score.rank(ascending=False, method="first") <= top).tolist()
    assert scoring.n_contacts == min(top, 60)


@pytest.mark.parametrize("size", [7, 400, 1000])
@pytest.mark.parametrize("top", [1, 130, 999])
def test_of_equal_scores_the_first_are_marked_whatever_the_blocks(monkeypatch, size, top):
    monkeypatch.setattr("brs.contacts.IN_MEMORY_BYTES", 1000)
    scores = pd.Series(np.random.default_rng(0).integers(10, size=1000) / 10)
    ids = pa.array(scores.index.astype(str)).dictionary_encode()
    whole = pa.record_batch({"id": ids, "score": scores.to_numpy(), "contact": np.zeros(1000, np.int64)})
    batches = [whole[:0], *(whole[start : start + size] for start in range(0, 1000, size))]
    result = pa.Table.from_batches(mark_best(batches, top)).to_pydict()
    assert result["id"] == ids.to_pylist()
    assert result["contact"] == (scores.rank(ascending=False, method="first") <= top).tolist()


@pytest.mark.parametrize("asked", [{"top": 0}, {"top": 0.1}, {"reasons": -1}, {"reasons": 10**9}])
def test_counts_out_of_range_are_refused(model, rows, asked):
    with pytest.raises(InputError, match=f"{next(iter(asked))} must be a whole number"):
        Scoring(model, FrameTable(rows)).table(**asked)


def test_an_id_named_like_an_added_column_is_renamed(model, rows):
    table = FrameTable(rows.rename(columns={"customer_id": "contact"}))
    names = Scoring(model, table).table("contact", reasons=1, top=3).column_names
    assert names == ["contact_id", "score", "decile", "contact", "reason_1"]


def test_the_estimator_and_the_served_model_give_the_same_table(customers, rows):
    estimator = PropensityClassifier(
        guard_leaks=False, preset="fast", models=["rlr"], value=50, cost=8, random_state=0
    )
    estimator.fit(customers[USED], customers.churn)
    rows.index = rows.index[::-1]
    table, served = estimator.scores(rows, reasons=2), ServedModel(estimator.model_)
    assert list(table) == ["score", "decile", "contact", "reason_1", "reason_2"]
    assert table.index.equals(rows.index)
    assert estimator.campaign_.cutoff == pytest.approx(8 / 50, abs=0.06)
    assert (
        table.contact.tolist() == (estimator.predict_proba(rows)[:, 1] > estimator.campaign_.cutoff).tolist()
    )
    for part in (slice(None), slice(5, 6)):
        pd.testing.assert_frame_equal(
            served.predict(rows[part], {"reasons": 2}), table[part], check_exact=True
        )
    assert served.predict(rows, {"reasons": 9}).reason_9.tolist() == [None] * len(rows)
    assert list(served.predict(rows)) == ["score", "decile", "contact"]
    with pytest.raises(InputError, match="Give both"):
        estimator.set_params(cost=None).fit(customers[USED], customers.churn)
