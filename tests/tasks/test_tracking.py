import shutil
from pathlib import Path

import pandas as pd
import pytest

from support import Shell, trained


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    return trained(tmp_path_factory)


@pytest.fixture(scope="module")
def client(runs):
    return runs.shell.mlflow()


def test_each_model_is_a_child_with_the_parents_metric_names(runs, client):
    parent = client.get_run(runs.first["run_id"])
    query = f"tags.mlflow.parentRunId = '{parent.info.run_id}'"
    children = {
        run.data.params["model"]: run for run in client.search_runs([parent.info.experiment_id], query)
    }
    assert set(children) == {"rlr", "logitboost", "binary_rf", "rmnl", "rnb", "committee"}
    assert {name: run.data.metrics["auc"] for name, run in children.items()} == runs.first["models"]
    assert [name for name, run in children.items() if run.data.tags["saved"] == "true"] == [
        runs.first["saved"]
    ]
    assert (parent.info.run_name, children["rlr"].info.run_name) == ("churn v1", "rlr v1")
    assert parent.data.metrics["auc"] == runs.first["auc"]
    for run in [parent, *children.values()]:
        assert run.info.status == "FINISHED"
        assert {"auc", "average_precision", "log_loss", "brier", "top_decile_lift"} <= set(run.data.metrics)
        assert run.data.params["data_digest"] == parent.data.params["data_digest"]


def test_the_parent_says_how_to_repeat_the_run(runs, client):
    first, second = (client.get_run(run["run_id"]).data for run in (runs.first, runs.second))
    assert (first.params["seed"], second.params["seed"]) == ("1", "2")
    assert first.params["data_digest"] == second.params["data_digest"]
    assert first.params["data"] == str(runs.shell.folder.resolve() / "customers.csv")
    assert (first.params["preset"], first.params["positive_class"]) == ("fast", "yes")
    assert "selection.n_sets" in first.params
    for step in ("ingest", "binarize", "select", "logitboost", "evaluate", "publish"):
        assert f"seconds_{step}" in first.metrics


def test_ratings_and_bins_are_logged_under_brs_home(runs, client, tmp_path):
    run_id = runs.first["run_id"]
    for name in ("ratings.csv", "bins.csv"):
        table = pd.read_csv(client.download_artifacts(run_id, name, str(tmp_path)))
        assert set(runs.first["selected"]) <= set(table.variable)
    assert client.get_run(run_id).info.artifact_uri.startswith(runs.shell.home.as_uri())
    assert Path(runs.first["report"]).is_file()
    assert not (runs.shell.folder / "mlruns").exists()


def test_only_the_first_version_becomes_champion(runs, client):
    assert [(run["version"], run["champion"]) for run in (runs.first, runs.second)] == [(1, True), (2, False)]
    assert client.get_model_version_by_alias("telecom", "champion").run_id == runs.first["run_id"]


def test_a_home_that_was_moved_still_scores(runs, tmp_path):
    original, copy = runs.shell, Shell(tmp_path)
    shutil.copytree(original.home / "mlflow", copy.home / "mlflow")
    new = original.folder / "new.csv"
    pd.testing.assert_frame_equal(copy.scores("telecom", new), original.scores("v1", new))
    client = copy.mlflow()
    assert client.get_run(runs.first["run_id"]).info.artifact_uri.startswith(copy.home.as_uri())
    assert client.get_model_version_download_uri("telecom", "2").startswith(copy.home.as_uri())
