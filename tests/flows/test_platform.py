"""Servers that are shared, busy or named in other ways."""

import json
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from support import request, write_job


def test_a_prefect_profile_names_the_server_and_a_job_its_experiment(remote, ui, customers):
    customers.to_csv(remote.folder / "customers.csv", index=False)
    variables = dict(remote.variables)
    profile = "".join(
        f'{key} = "{variables.pop(key)}"\n' for key in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")
    )
    (remote.folder / "prefect").mkdir()
    (remote.folder / "prefect/profiles.toml").write_text(f'active = "team"\n[profiles.team]\n{profile}')
    blocks = (
        'experiment = "/Users/team/churn"\n[method.mnl.blocks]\n"plan & price" = ["contract", "monthly_fee"]'
    )
    (result,) = replace(remote, variables=variables).json("retrain", write_job(remote, "profiled", blocks))
    run = remote.mlflow().get_run(result["run_id"])
    assert remote.mlflow().get_experiment(run.info.experiment_id).name == "/Users/team/churn"
    assert "plan & price" in run.data.params["mnl.blocks"]

    flow = run.data.tags["prefect_flow_run"]
    headline = "profiled: promoted. There was no champion."
    assert ui.ask_prefect(f"flow_runs/{flow}")["state"]["message"] == headline
    logs = ui.ask_prefect("logs/filter", {"logs": {"flow_run_id": {"any_": [flow]}}})
    assert headline in [log["message"] for log in logs]

    assert result["report"].endswith("profiled-v1.html")
    logged = remote.mlflow().download_artifacts(result["run_id"], "report.html", str(remote.folder))
    for page in (result["report"], logged):
        text = (remote.folder / page).read_text()
        assert "<b>profiled, version 1</b>" in text and "from customers.csv" in text


def test_no_request_is_turned_away_while_the_database_is_busy(ui):
    flow = ui.ask_prefect("flows/", {"name": "busy"})
    deployment = ui.ask_prefect("deployments/", {"name": "busy", "flow_id": flow["id"]})["id"]
    headers = {
        "Authorization": f"Basic {b64encode(ui.secret.encode()).decode()}",
        "Content-Type": "application/json",
    }

    def press(number):
        action = ("pause_deployment", "create_flow_run", "resume_deployment")[number % 3]
        return request(f"{ui.prefect}/api/deployments/{deployment}/{action}", json.dumps({}), headers)[0]

    with ThreadPoolExecutor(6) as pool:
        assert max(pool.map(press, range(120))) < 300


def test_searches_go_past_their_first_page(runs, remote, monkeypatch):
    from brs.tasks import champions, store

    client = remote.mlflow()
    for number in range(3):
        client.create_registered_model(f"another team's {number}")
        client.create_experiment(f"another team's {number}")
    monkeypatch.setattr(store, "PAGE", 2)
    assert "telecom" in [standing.name for standing in champions.standings(client)]
    assert client.get_experiment_by_name("telecom").experiment_id in store.own_experiments(client)
