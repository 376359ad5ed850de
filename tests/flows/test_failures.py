"""Kills, full disks and lost servers must lose nothing."""

import re
import resource
import signal

import numpy as np
import pandas as pd
import pytest

import brs
from brs.synthetic import telecom_customers
from support import finish, living, run_until, wait_until, write_job

# A step is printed as it ends, so a kill at that moment falls in the next one.
STEPS = ["changes", "Ingest", "Binarize", "folds", "Select", "RLR", "Evaluate", "Compare", "Log to MLflow"]


@pytest.fixture(scope="module")
def table():
    return telecom_customers(24_000, seed=5)


def test_a_kill_at_any_step_leaves_a_champion_and_the_next_run_cleans_up(remote, ui, table):
    job, client = write_job(remote, "killed", 'out = "model"'), remote.mlflow()
    for week, step in enumerate([None, *STEPS, None], 1):
        table[: 2000 * week].to_csv(remote.folder / "customers.csv", index=False)
        if step is None:
            assert remote.json("retrain", job)[0]["decision"] == "promoted"
            continue
        with run_until(remote, step, "retrain", job) as process:
            process.kill()
        assert brs.load(remote.folder / "model").predict_proba(table[:5]).shape == (5, 2)
        champion = client.get_model_version_by_alias("killed", "champion")
        assert "model/MLmodel" in [file.path for file in client.list_artifacts(champion.run_id, "model")]
    runs = client.search_runs([client.get_experiment_by_name("killed").experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED", "KILLED"}
    assert {ui.flow_state(run) for run in runs} == {"COMPLETED", "CRASHED"}
    running = ui.ask_prefect("flow_runs/filter", {"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}})
    assert not [run for run in running if run["name"].startswith("killed")]
    assert not any("RUNNING" in ui.task_states(run).values() for run in runs)
    assert not list((remote.home / "running").iterdir())
    assert len(remote.scores("killed", "customers.csv")) == 22_000


def test_a_kill_while_scoring_leaves_the_old_scores(runs, remote, table):
    pd.concat([table] * 20).to_parquet(remote.folder / "many.parquet")
    scores = remote.folder / "scores.csv"
    scores.write_text("old")
    with remote.start("score", runs.shell.folder / "v1", "many.parquet", "--out", scores) as process:
        wait_until(lambda: any(remote.folder.glob(".*scores.csv")) or process.poll() is not None, pause=0.005)
        process.kill()
    assert scores.read_text() == "old" or len(pd.read_csv(scores)) == 20 * len(table)


def test_a_full_disk_is_named_and_changes_nothing(remote, table):
    job = write_job(remote, "cramped", 'out = "model"')
    table[:2000].to_csv(remote.folder / "customers.csv", index=False)
    remote.run("retrain", job)
    before = brs.load(remote.folder / "model").predict_proba(table[:50])
    table[:6000].to_csv(remote.folder / "customers.csv", index=False)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    done = finish(remote.start("retrain", job, **limit), 1)
    assert re.search("disk is full|Free some space", done.stderr) and "Traceback" not in done.stderr
    np.testing.assert_array_equal(brs.load(remote.folder / "model").predict_proba(table[:50]), before)
    assert [(r["decision"], r["version"]) for r in remote.json("retrain", job)] == [("promoted", 2)]


def test_a_model_outlives_a_tracking_server_that_goes_down_under_it(remote, table):
    from brs.deployments.child import free_port, serve

    table[:6000].to_csv(remote.folder / "customers.csv", index=False)
    store = {"MLFLOW_BACKEND_STORE_URI": "sqlite:///own.db", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with serve("mlflow", ["server", "--workers", "1"], free_port(), store, remote.folder / "log") as server:
        server.wait_until_ready("/health")
        shell = remote.setting(MLFLOW_TRACKING_URI=server.url, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")
        process = run_until(shell, "Ingest", "retrain", write_job(shell, "orphan"))
        process.send_signal(signal.SIGSTOP)
    wait_until(lambda: not living({server.process.pid}))
    process.send_signal(signal.SIGCONT)
    message = finish(process, 1).stderr.splitlines()[-1]
    assert f"No server answers at {server.url}" in message and "champion is unchanged" in message
    (folder,) = (shell.home / "unregistered").iterdir()
    assert str(folder) in message and brs.load(folder).model_.validated_auc > 0.7
