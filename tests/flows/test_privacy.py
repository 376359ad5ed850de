"""What other users of the machine, and readers of the servers' records, can see."""

import json
import stat
from base64 import b64encode

import pytest

from brs.home import home_folder
from support import QUICK, request, write_job


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("shared", [False, True])
def test_an_existing_home_is_closed_to_others_unless_it_holds_other_things(tmp_path, monkeypatch, shared):
    for folder in (tmp_path / "prefect", *[tmp_path / "holiday photos"] * shared, tmp_path):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    monkeypatch.setenv("BRS_HOME", str(tmp_path))
    assert mode(home_folder("reports")) == mode(tmp_path / "prefect") == 0o700
    assert mode(tmp_path) == (0o755 if shared else 0o700)


def test_mlflow_asks_for_prefects_login(runs, ui):
    assert mode(runs.shell.home) == 0o700
    server = ui.mlflow.partition("/#")[0]
    for path in ("/", "/api/2.0/mlflow/registered-models/search"):
        for login, status in [(None, 401), ("brs:wrong", 401), (ui.secret, 200)]:
            headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
            assert request(server + path, headers=headers)[0] == status


@pytest.mark.parametrize(("column", "cell"), [("monthly_fee", "7.654.321"), ("churn", "ann@example.org")])
def test_a_refused_cell_shows_in_the_terminal_only(remote, ui, runs, customers, column, cell):
    table = customers.astype({column: object})
    table.loc[7, column] = cell
    table.to_csv(remote.folder / "customers.csv", index=False)
    assert cell in remote.refusal("retrain", write_job(remote, f"refused-{column}"))
    client = remote.mlflow()
    (run,) = client.search_runs([client.get_experiment_by_name(f"refused-{column}").experiment_id])
    assert column in run.data.tags["error"] and ui.flow_state(run) == "FAILED"
    ours = {"flow_run_id": {"any_": [run.data.tags["prefect_flow_run"]]}}
    assert "(a value)" in json.dumps(ui.ask_prefect("logs/filter", {"logs": ours}))
    assert not [f for f in runs.shell.home.rglob("*") if f.is_file() and cell.encode() in f.read_bytes()]


def test_with_postgres_as_the_store_models_stay_out_of_the_working_folder(remote, postgres, customers):
    customers.to_csv(remote.folder / "customers.csv", index=False)
    shell = remote.setting(MLFLOW_TRACKING_URI=postgres.render_as_string(hide_password=False))
    assert shell.json("retrain", write_job(shell, "stored"), *QUICK)[0]["decision"] == "promoted"
    assert not (shell.folder / "mlruns").exists() and list(
        shell.home.glob("mlflow/artifacts/*/artifacts/model")
    )
    assert len(shell.scores("stored", "customers.csv")) == len(customers)
