"""The gate through `brs retrain`, with Prefect and MLflow as remote servers."""

import json
import signal
from datetime import date, timedelta

import numpy as np
import pandas as pd

from brs.synthetic import telecom_customers
from snapshots import HORIZON, MONTHS, badly_joined, snapshot, stacked
from support import finish, run_until, wait_until, write_job

# Runs the command, and dies as soon as MLflow has moved an alias.
KILLED_AT_PROMOTION = """
import os, signal, mlflow
from brs.cli.main import main
move = mlflow.MlflowClient.set_registered_model_alias
def move_and_die(*arguments):
    move(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)
mlflow.MlflowClient.set_registered_model_alias = move_and_die
main()
"""


def codes(shell, name):
    versions = sorted(shell.mlflow().search_model_versions(f"name = '{name}'"), key=lambda v: int(v.version))
    assert all(version.tags["reason"] for version in versions)
    return [version.tags["code"] for version in versions]


def test_broken_monthly_exports_keep_the_champion_and_raise_an_event(remote, ui):
    job = 'data = "months.csv"\ntarget = "lapsed"\nid = "customer_id"\npreset = "fast"\nmodels = "rmnl"\n'
    (remote.folder / "monthly.toml").write_text(job)

    def retrain(table, *flags):
        table.to_csv(remote.folder / "months.csv", index=False)
        return remote.json("retrain", "monthly.toml", *flags)[0]

    first = retrain(stacked(7))
    assert "'month' tells their rows apart" in " ".join(first["notices"]) and first["positive"] == 1
    joined = retrain(badly_joined(stacked()))
    assert (joined["decision"], joined["code"]) == ("kept", "collapse") and "joined" in joined["reason"]
    early = pd.concat([stacked(), snapshot(MONTHS[-1] + pd.DateOffset(months=1), 20)])
    assert retrain(early)["code"] == "rate_jump"
    healthy = retrain(early, "--horizon", HORIZON, "--as-of", "today-0d")
    assert healthy["decision"] == "promoted" and not any("drift" in notice for notice in healthy["notices"])
    logged = remote.mlflow().get_run(healthy["run_id"]).data
    assert logged.metrics["new_rows"] == len(snapshot(MONTHS[-1]))
    assert date.today() - date.fromisoformat(logged.params["as_of"]) <= timedelta(1)
    assert (logged.params["time"], logged.tags["code"]) == ("month", healthy["code"])

    wait_until(lambda: len(ui.events("monthly")) == 6)
    alarms = [event["payload"] for event in ui.events("monthly") if event["event"] == "brs.retrain.broken"]
    assert [(alarm["code"], alarm["version"]) for alarm in alarms] == [("collapse", 2), ("rate_jump", 3)]
    stacked().to_csv(remote.folder / "months.csv", index=False)
    assert "monthly version 4 learnt from" in remote.refusal("evaluate", "monthly", "months.csv")
    measured = remote.json("evaluate", "models:/monthly/1", "months.csv")
    assert (measured["version"], measured["rows"]) == (1, len(snapshot(MONTHS[-1])))


def test_settings_and_columns_are_judged_on_an_unchanged_table(remote):
    telecom_customers(5000, seed=3).to_csv(remote.folder / "customers.csv", index=False)
    job = write_job(remote, "tuned")
    remote.run("train", job, "--models", "smoother")
    (better,) = remote.json("retrain", job)
    assert better["code"] == "better" and "on the same folds" in better["reason"]
    assert remote.json("retrain", job, "--drop", "contract")[0]["decision"] == "promoted"
    remote.run("rollback", "tuned")
    assert codes(remote, "tuned") == ["first", "rollback", "column_dropped"]


def test_a_champion_chosen_early_in_a_run_stays(remote):
    table, job = telecom_customers(6000, seed=3), write_job(remote, "pinned")
    table[:3000].to_csv(remote.folder / "customers.csv", index=False)
    for seed in (0, 1):
        remote.run("train", job, "--seed", seed)
    assert codes(remote, "pinned") == ["first", "not_gated"]
    table.to_csv(remote.folder / "customers.csv", index=False)
    process = run_until(remote, "Ingest", "retrain", job, "--json")
    process.send_signal(signal.SIGSTOP)
    try:
        remote.run("promote", "pinned", 2)
    finally:
        process.send_signal(signal.SIGCONT)
    (result,) = json.loads(finish(process).stdout)
    assert (result["decision"], result["champion"]) == ("kept", False)
    assert codes(remote, "pinned") == ["first", "by_hand", "chosen_by_hand"]


def test_a_kill_just_after_the_alias_moves_does_not_lose_the_event(remote, ui, customers):
    customers.assign(churn=np.where(customers.churn == "yes", "no", "yes")).to_csv(
        remote.folder / "customers.csv", index=False
    )
    job = write_job(remote, "cut")
    remote.run("-c", KILLED_AT_PROMOTION, "retrain", job, program="python", status=-signal.SIGKILL)
    assert codes(remote, "cut") == ["first"] and not ui.events("cut")
    (again,) = remote.json("retrain", job)
    assert (again["code"], again["champion"], again["positive"]) == ("unchanged", True, "yes")
    wait_until(lambda: len(ui.events("cut")) == 2)
    assert [event["event"] for event in ui.events("cut")] == ["brs.retrain.promoted", "brs.retrain.unchanged"]
    assert "unannounced" not in remote.mlflow().get_model_version("cut", "1").tags
