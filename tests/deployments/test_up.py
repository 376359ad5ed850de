"""`brs up`: schedules, events and triggers, and starting again after a kill."""

import os
import re
import signal
import subprocess
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from uuid import uuid4

import numpy as np
import pandas as pd
import pytest

from brs.errors import InputError
from brs.job import ScoringJob, make_job
from brs.synthetic import telecom_customers
from support import Shell, living, request, server_groups, wait_until, write_job

SCORE = '[score]\ndata = "current.csv"\nout = "scores.csv"\n'
ENDED = ("COMPLETED", "FAILED", "CRASHED")


@pytest.fixture(scope="module")
def table():
    return telecom_customers(9000, seed=3)


@pytest.fixture
def shell(tmp_path, table):
    table[:3000].to_csv(tmp_path / "customers.csv", index=False)
    table[-500:].drop(columns="churn").to_csv(tmp_path / "current.csv", index=False)
    return Shell(tmp_path)


def champion(shell, name):
    return int(shell.mlflow().get_model_version_by_alias(name, "champion").version)


def test_a_trigger_an_event_scoring_and_a_schedule(shell, table):
    jobs = [
        write_job(shell, "weekly", 'schedule = "0 6 1 1 *"\ntimezone = "Asia/Tokyo"\n' + SCORE),
        write_job(shell, "often", 'schedule = "* * * * *"'),
    ]
    assert "No job is being served" in shell.refusal("trigger", "weekly")
    with shell.ui(*jobs) as up:
        assert request(f"{up.prefect}/api/deployments/filter", "{}")[0] == 401
        assert "already running" in shell.run("up", jobs[0], status=2).stderr
        assert "Did you mean 'weekly'?" in shell.refusal("trigger", "weakly")
        assert "weekly: promoted" in shell.run("trigger", "weekly", "--seed", 7, "--wait").stdout
        client = shell.mlflow()
        assert client.get_run(client.get_model_version("weekly", "1").run_id).data.params["seed"] == "7"

        table[:6000].to_csv(shell.folder / "grown & new.csv", index=False)
        event = {
            "id": str(uuid4()),
            "occurred": datetime.now(UTC).isoformat(),
            "event": "brs.new-data",
            "resource": {"prefect.resource.id": "brs.job.weekly"},
            "payload": {"path": str(shell.folder / "grown & new.csv")},
        }
        up.ask_prefect("events", [event])
        wait_until(lambda: len(up.runs("weekly", *ENDED)) == 2)
        assert champion(shell, "weekly") == 2

        shell.run("trigger", "weekly", "--event")
        shell.run("trigger", "weekly", "--score", "--wait")
        scores = (shell.folder / "scores.csv").read_text()
        assert len(scores.splitlines()) == 501
        pd.read_csv(shell.folder / "current.csv").assign(contract=np.nan).to_csv(
            shell.folder / "bad.csv", index=False
        )
        refused = shell.run("trigger", "weekly", "bad.csv", "--score", "--wait", status=1).stderr
        assert "'contract', which is mostly empty" in refused
        assert (shell.folder / "scores.csv").read_text() == scores
        wait_until(
            lambda: {"brs.score.written", "brs.score.refused"} <= {e["event"] for e in up.events("weekly")}
        )

        wait_until(lambda: len(up.runs("weekly", *ENDED)) == 5 and up.runs("often", *ENDED))
        often, weekly = shell.json("status")
        assert (often["champion"], weekly["champion"], weekly["decision"]) == (1, 2, "kept")
        assert weekly["next_retraining"].endswith("-01-01T06:00:00+09:00") and "contract" in weekly["failure"]

        for flow, fields in {"score": {"score", "name"}, "retrain": {"data", "target"}}.items():
            schema = up.ask_prefect(f"deployments/name/{flow}/weekly")["parameter_openapi_schema"]
            form = set(schema["definitions"]["ScoringJob" if flow == "score" else "Job"]["properties"])
            assert (
                form & {"data", "score", "schedule", "timezone"} == fields & {"data", "score"}
                and fields <= form
            )
        artifact = up.ask_prefect("artifacts/weekly-score/latest")["data"]
        assert "bad.csv" in artifact and "scores.csv" in artifact

        groups = server_groups(up.process)
        up.process.send_signal(signal.SIGINT)
        assert up.process.wait() == 0 and len(groups) == 3
        assert "retrain/weekly: Completed. weekly: promoted" in up.process.stdout.read()
        wait_until(lambda: not living(groups))


def test_after_a_kill_nothing_stays_running_and_twelve_missed_runs_cost_one(shell):
    job, resting = write_job(shell, "weekly"), write_job(shell, "resting", 'schedule = "@daily"\n' + SCORE)
    with shell.ui(job, resting) as up:
        daily, scoring = (up.ask_prefect(f"deployments/name/{flow}/resting") for flow in ("retrain", "score"))
        up.ask_prefect(
            f"deployments/{daily['id']}/schedules/{daily['schedules'][0]['id']}", {"active": False}, "PATCH"
        )
        up.ask_prefect(f"deployments/{scoring['id']}/pause_deployment", {})
        deployment = up.ask_prefect("deployments/name/retrain/weekly")
        slow = deployment["parameters"]["job"] | {
            "models": ["rnb"],
            "method": {"folds": 20, "rnb": {"n_estimators": 5000}},
        }
        start = f"deployments/{deployment['id']}/create_flow_run"
        killed = up.ask_prefect(start, {"parameters": {"job": slow}})
        client = shell.mlflow()
        wait_until(lambda: client.search_runs([e.experiment_id for e in client.search_experiments()]))
        runner = int(
            subprocess.check_output(["pgrep", "-P", str(up.process.pid), "-f", "deployments.runner"])
        )
        os.kill(runner, signal.SIGSTOP)  # So that these runs are missed.
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": datetime.now(UTC).isoformat()}}
        for _ in range(12):
            up.ask_prefect(start, {"state": state, "tags": ["auto-scheduled"]})
        os.kill(up.process.pid, signal.SIGKILL)
        os.killpg(runner, signal.SIGKILL)
    write_job(shell, "weekly", "seed = 5")
    write_job(shell, "resting", 'schedule = "0 6 * * *"\n' + SCORE)
    with shell.ui(job, resting) as up:
        assert re.search("next run +paused\n +next scoring +paused", shell.run("status").stdout)
        assert [run["id"] for run in up.runs("weekly", "CRASHED")] == [killed["id"]]
        wait_until(lambda: up.runs("weekly", "COMPLETED", "FAILED"))
        assert [len(up.runs("weekly", state)) for state in ("COMPLETED", "CANCELLED", "RUNNING")] == [
            1,
            11,
            0,
        ]
        runs = client.search_runs(
            [client.get_experiment_by_name("weekly").experiment_id], "tags.level = 'target'"
        )
        assert [run.info.status for run in runs] == ["FINISHED", "KILLED"]
        assert champion(shell, "weekly") == 1 and runs[0].data.params["seed"] == "5"


def test_cron_lines_mean_what_they_do_to_prefect():
    from brs.deployments.served import next_time

    assert next_time("@daily", "Asia/Tokyo").isoformat().endswith("T00:00:00+09:00")
    # Prefect runs this on odd days and on Mondays, so never more than two days apart.
    assert next_time("0 6 */2 * 1", "UTC") - datetime.now(UTC) <= timedelta(2)
    for line in ("0 6 * * 5L", "0 0 31 2 *", "@often"):
        with pytest.raises(InputError, match="not a cron line"):
            next_time(line, "UTC")


def test_a_scoring_run_takes_a_whole_job_and_pasted_text():
    job = ScoringJob.model_validate(
        {"data": "a/b.csv", "target": "y", "score": {"data": " c.csv\n", "out": "s.csv "}}
    )
    assert (job.name, job.score.data, job.score.out) == ("a", ["c.csv"], "s.csv")


@pytest.mark.parametrize("name", ["churn.toml", "warehouse.toml"])
def test_the_example_jobs_are_valid(name):
    job = make_job({}, files("brs.deployments") / "examples" / name)
    assert job.schedule and job.score.schedule
