"""The shipped `prefect.yaml`, on a process work pool."""

from importlib.resources import files

import pandas as pd

from support import wait_until


def test_a_worker_retrains_and_scores(remote, ui, customers):
    shipped, exports = files("brs.deployments"), remote.folder / "exports"
    exports.mkdir()
    for name in ("customers-1.csv", "current.csv"):
        customers.to_csv(exports / name, index=False)
    text = (shipped / "prefect.yaml").read_text().replace("/srv/churn", str(remote.folder))
    (remote.folder / "prefect.yaml").write_text(text)

    def prefect(*words):
        remote.run("--no-prompt", *words, program="prefect")

    prefect("work-pool", "create", "brs", "--type", "process")
    prefect("deploy", "--all")
    prefect("automation", "create", "--from-file", shipped / "automations.yaml")
    for flow in ("retrain", "score"):
        deployment = ui.ask_prefect(f"deployments/name/{flow}/churn")
        run = ui.ask_prefect(f"deployments/{deployment['id']}/create_flow_run", {})
        prefect("worker", "start", "--pool", "brs", "--run-once")
        wait_until(lambda: ui.ask_prefect(f"flow_runs/{run['id']}")["end_time"])  # noqa: B023
    assert len(ui.runs("churn", "COMPLETED")) == 2
    assert len(pd.read_csv(remote.folder / "scores.csv")) == len(customers)
    names = {automation["name"] for automation in ui.ask_prefect("automations/filter", {})}
    assert {"New data for churn", "Mark silent brs runs as crashed"} <= names
