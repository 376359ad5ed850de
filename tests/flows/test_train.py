"""`brs train` against the servers of a running `brs ui`."""

import numpy as np
import pandas as pd
import pytest

import brs
from support import QUICK, request


@pytest.fixture
def shell(runs, ui):
    return runs.shell


def test_the_command_and_the_estimator_give_the_same_scores(runs):
    table, new = (pd.read_csv(runs.shell.folder / name) for name in ("customers.csv", "new.csv"))
    estimator = brs.PropensityClassifier(preset="fast", guard_leaks=True, random_state=1)
    estimator.fit(table.drop(columns=["customer_id", "churn"]), table.churn)
    np.testing.assert_allclose(
        runs.shell.scores("v1", "new.csv").score, estimator.predict_proba(new)[:, 1], rtol=1e-12
    )
    assert runs.first["selected"] == list(estimator.selected_)
    assert runs.first["set_aside"] == estimator.set_aside_


def test_tasks_run_on_a_temporary_server_show_under_plain_names(runs, shell, ui):
    run = shell.mlflow().get_run(runs.first["run_id"])
    tasks = ui.task_states(run)
    assert {"Ingest", "Binarize", "Select variables", "LogitBoost", "Evaluate", "Log to MLflow"} <= set(tasks)
    assert {ui.flow_state(run), *tasks.values()} == {"COMPLETED"}


def test_prefect_asks_for_a_secret_that_only_its_owner_can_read(shell, ui):
    assert ui.prefect.startswith("http://127.0.0.1:")
    assert request(f"{ui.prefect}/api/flow_runs/filter", "{}")[0] == 401
    assert (shell.home / "prefect" / "secret").stat().st_mode & 0o777 == 0o600


def test_a_second_ui_is_refused(shell):
    assert "already running" in shell.run("ui", "--prefect-port", 0, status=2).stderr


def test_a_job_file_with_flags_several_targets_and_a_labels_file(shell, ui, customers):
    jobs = shell.folder / "jobs"
    jobs.mkdir()
    customers.drop(columns="churn").to_csv(jobs / "wide.tsv", sep="\t", index=False)
    np.savetxt(jobs / "wide_left.labels", np.where(customers.churn == "yes", 1, -1), fmt="%+d")
    (jobs / "campaign.toml").write_text(
        'data = "wide.tsv"\ntarget = "internet"\nlabels = "wide_left.labels"\nid = "customer_id"\n'
        'out = "models"\nseed = 3\nmodels = ["rnb"]\n[method]\nfolds = 2\n'
    )
    internet, left = shell.json("train", "jobs/campaign.toml", "--seed", 4, *QUICK)
    assert (internet["name"], internet["positive"]) == ("campaign-internet", None)
    assert (left["name"], left["positive"], list(left["models"])) == ("campaign-left", 1, ["rlr"])
    assert internet["auc"] > 0.7 and left["auc"] > 0.6
    assert "internet" not in left["selected"]
    run = shell.mlflow().get_run(left["run_id"])
    assert (run.data.params["seed"], run.data.params["folds"]) == ("4", "2")
    assert {"Ingest", "Binarize", "Evaluate: internet", "Evaluate: left"} <= set(ui.task_states(run))
    scores = shell.scores("jobs/models/internet", "new.csv")
    assert list(scores) == ["customer_id", "p_dsl", "p_fibre", "p_mobile only", "prediction"]
    np.testing.assert_allclose(scores.filter(like="p_").sum(axis=1), 1, rtol=1e-5)


def test_retraining_keeps_the_positive_class_when_it_is_no_longer_the_rarer(shell, customers):
    mostly_yes = pd.concat([customers[customers.churn == "yes"], customers[customers.churn == "no"][:80]])
    mostly_yes.to_csv(shell.folder / "later.csv", index=False)
    done = shell.run(
        "train", "later.csv", "--target", "churn", "--id", "customer_id", "--name", "telecom", *QUICK
    )
    assert "the positive class is 'yes'" in done.stdout
    assert "brs promote telecom 3" in done.stdout


@pytest.mark.parametrize("name", ["one-class", "ragged"])
def test_a_failed_run_is_marked_in_both_systems(shell, ui, customers, name):
    text = customers.assign(churn="no").to_csv(index=False)
    if name == "ragged":
        header, rows = customers.to_csv(index=False).split("\n", 1)
        text = f"{header}\n{rows * 20}{',1' * 40}\n"  # Too late for the look at the file's start.
    (shell.folder / f"{name}.csv").write_text(text)
    message = shell.refusal("train", f"{name}.csv", "--target", "churn", *QUICK, "--json")
    client = shell.mlflow()
    (run,) = client.search_runs([client.get_experiment_by_name(name).experiment_id])
    assert run.info.status == ui.flow_state(run) == ui.task_states(run)["Ingest"] == "FAILED"
    assert message.removeprefix("brs: ") in run.data.tags["error"]
    assert not client.search_registered_models(f"name = '{name}-churn'")


def test_servers_named_in_the_environment_win(runs, ui, tmp_path):
    other = ui.beside(tmp_path)
    data = runs.shell.folder / "customers.csv"
    (result,) = other.json(
        "train", data, "--target", "churn", "--id", "customer_id", "--name", "remote", *QUICK
    )
    assert ui.flow_state(runs.shell.mlflow().get_run(result["run_id"])) == "COMPLETED"
    assert other.json("evaluate", "remote", runs.shell.folder / "new.csv")["validated_auc"] == result["auc"]
    assert {path.name for path in other.home.iterdir()} == {".gitignore", "locks", "reports", "running"}
