"""`brs retrain`, with Prefect and MLflow as remote servers."""

import json

import numpy as np
import pandas as pd

from brs.synthetic import telecom_customers
from support import finish, wait_until, write_job


def test_four_weekly_drops_then_a_rollback(remote, ui):
    table, data = telecom_customers(7000, seed=3), remote.folder / "customers.csv"
    scrambled = table.assign(churn=np.random.default_rng(0).permutation(table.churn))
    job, results = write_job(remote, "weekly", 'out = "model"'), []
    for drop in (table[:3000], table[:3000], table[:6000], scrambled):
        drop.to_csv(data, index=False)
        results += remote.json("retrain", job)
    decisions = ["promoted", "unchanged", "promoted", "kept"]
    assert [result["decision"] for result in results] == decisions
    assert [(r["version"], r["champion"]) for r in results] == [(1, True), (1, True), (2, True), (3, False)]
    assert results[1] | (undecided := {"decision": 0, "code": 0, "reason": 0}) == results[0] | undecided

    logged = remote.mlflow().get_run(results[2]["run_id"]).data
    assert (logged.tags["decision"], logged.tags["reason"]) == ("promoted", results[2]["reason"])
    assert logged.metrics["new_rows"] == 3000 and logged.metrics["psi_largest"] < 0.1
    wait_until(lambda: len(ui.events("weekly")) == 5)
    assert [event["event"] for event in ui.events("weekly")] == [
        f"brs.retrain.{word}" for word in [*decisions, "broken"]
    ]
    assert results[3]["reason"][:40] in ui.ask_prefect("artifacts/weekly-retrain/latest")["data"]

    def folder_holds():
        return json.loads((remote.folder / "model" / "model.json").read_text())["validated_auc"]

    assert folder_holds() == results[2]["auc"]
    assert "Version 1 is now the champion" in remote.run("rollback", "weekly").stdout
    assert folder_holds() == results[0]["auc"]
    table[:6000].to_csv(data, index=False)
    (again,) = remote.json("retrain", job)
    assert (again["decision"], again["champion"]) == ("unchanged", False)
    (row,) = [row for row in remote.json("status") if row["name"] == "weekly"]
    assert (row["champion"], row["decision"], row["served"]) == (1, "unchanged", False)
    assert remote.json("train", job, "--seed", 1)[0]["out"] is None and folder_holds() == results[0]["auc"]
    assert "no champion before version 1" in remote.refusal("rollback", "weekly")


def test_runs_at_once_take_turns_and_train_once(remote, customers):
    customers.to_csv(remote.folder / "customers.csv", index=False)
    job = write_job(remote, "crowded")
    processes = [remote.start("retrain", job, "--json") for _ in range(3)]
    decisions = sorted(json.loads(finish(process).stdout)[0]["decision"] for process in processes)
    assert decisions == ["promoted", "unchanged", "unchanged"]


def test_a_database_is_read_and_written_with_a_password_that_shows_nowhere(
    remote, ui, runs, postgres, customers
):
    import sqlalchemy

    engine = sqlalchemy.create_engine(postgres, poolclass=sqlalchemy.NullPool)
    customers.to_sql("customers", engine, index=False)
    keep = f"from prefect.blocks.system import Secret; Secret(value='{postgres.password}').save('warehouse')"
    remote.run("-c", keep, program="python")
    url = postgres.render_as_string().replace("***", "${secret:warehouse}")
    job = write_job(remote, "warehouse", 'query = "SELECT * FROM customers"', data=url)
    trained = remote.run("retrain", job)
    assert "warehouse: promoted" in trained.stdout
    reading = (url, "--query", "SELECT * FROM customers")
    scored = remote.run("score", "warehouse", *reading, "--out", url, "--table", "scores")
    scores = pd.read_sql("SELECT * FROM scores", engine)
    assert set(scores.customer_id) == set(customers.customer_id) and scores.score.between(0, 1).all()
    assert postgres.password not in trained.stdout + trained.stderr + scored.stderr
    files = [
        file for folder in (remote.folder, runs.shell.home) for file in folder.rglob("*") if file.is_file()
    ]
    assert not [file for file in files if postgres.password.encode() in file.read_bytes()]
