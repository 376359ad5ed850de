import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from support import trained


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return trained(tmp_path_factory).shell


@pytest.fixture(scope="module")
def scores(shell):
    return shell.scores("v1", "new.csv")


def test_scores_keep_the_rows_order(shell, scores):
    assert list(scores) == ["customer_id", "score", "decile"]
    assert scores.customer_id.equals(pd.read_csv(shell.folder / "new.csv").customer_id)


def test_a_name_means_the_champion_until_another_is_promoted(shell, scores):
    second = shell.scores("models:/telecom/2", "new.csv")
    assert not second.equals(scores)
    assert shell.scores("telecom", "new.csv").equals(scores)
    assert not (shell.folder / "mlflow.db").exists()  # MLflow's default store was never opened.
    try:
        shell.run("promote", "telecom", 2)
        assert "version=9" in shell.refusal("promote", "telecom", 9)
        assert shell.scores("models:/telecom@champion", "new.csv").equals(second)
    finally:
        shell.mlflow().set_registered_model_alias("telecom", "champion", "1")


def test_a_mistyped_name_is_offered_the_nearest(shell):
    assert "Did you mean 'telecom'?" in shell.refusal("score", "telcom", "new.csv", "--out", "none.csv")
    assert not (shell.folder / "none.csv").exists()


def test_evaluate_agrees_with_scikit_learn(shell, scores):
    churned = pd.read_csv(shell.folder / "new.csv").churn == "yes"
    measures = shell.json("evaluate", "v1", "new.csv")
    assert (measures["rows"], measures["positive"]) == (len(churned), "yes")
    assert measures["auc"] == pytest.approx(roc_auc_score(churned, scores.score))
    assert measures["log_loss"] == pytest.approx(log_loss(churned, scores.score), rel=1e-5)


def test_a_campaign_gets_its_best_rows_and_their_reasons(shell, scores):
    done = shell.run("score", "v1", "new.csv", "--out", "calls.csv", "--top", 25, "--reasons", 2)
    calls = pd.read_csv(shell.folder / "calls.csv")
    assert list(calls) == [*scores, "contact", "reason_1", "reason_2"]
    assert calls[list(scores)].equals(scores)
    assert set(calls.index[calls.contact == 1]) == set(scores.score.nlargest(25).index)
    assert calls.reason_1.str.fullmatch(r"\w+ (= .+|is missing), (raises|lowers)").all()
    assert "Contact 25 of them" in done.stderr


def test_evaluate_takes_weights(shell, scores):
    table = pd.read_csv(shell.folder / "new.csv")
    measures = shell.json("evaluate", "v1", "new.csv", "--weight", "tenure_months")
    expected = roc_auc_score(table.churn == "yes", scores.score, sample_weight=table.tenure_months)
    assert measures["auc"] == pytest.approx(expected)
