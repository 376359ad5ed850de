"""Running the `brs` command as a user does: in a process, a folder and a `BRS_HOME` of its own."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd

from brs.home import PRIVATE, keep_private
from brs.synthetic import telecom_customers

keep_private()

BIN = Path(os.environ.get("BRS_TEST_BIN") or Path(sys.executable).parent)  # In CI, an installed wheel's.
PATIENCE = 300  # Seconds. It only stops a hung test; nothing is expected to take this long.
QUICK = ("--preset", "fast", "--models", "rlr")


@dataclass(frozen=True)
class Shell:
    folder: Path
    variables: dict = field(default_factory=dict)

    @property
    def home(self):
        return self.folder / "brs home"  # The space is deliberate.

    @property
    def tracking_uri(self):
        return f"sqlite:///{self.home}/mlflow/mlflow.db"

    def setting(self, **variables):
        return replace(self, variables=self.variables | variables)

    def start(self, *words, program="brs", **options):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("BRS_", "PREFECT_", "MLFLOW_"))}
        own = {
            "BRS_HOME": str(self.home),
            "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
            "PYTHONUNBUFFERED": "1",
            "no_proxy": "127.0.0.1",
        }
        return subprocess.Popen(
            [BIN / program, *map(str, words)],
            cwd=self.folder,
            env=inherited | PRIVATE | own | self.variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *words, status=0, program="brs"):
        return finish(self.start(*words, program=program), status)

    def json(self, *words):
        return json.loads(self.run(*words, "--json").stdout)

    def refusal(self, *words):
        """The one line with which a command blames its input. Only progress may come before it."""
        done = self.run(*words, status=2)
        (message,) = [line for line in done.stderr.splitlines() if not re.match(r" *\d+\.\d s  ", line)]
        assert message.startswith("brs: ") and not done.stdout
        return message

    def scores(self, model, data):
        self.run("score", model, data, "--out", "scores.csv")
        return pd.read_csv(self.folder / "scores.csv")

    def mlflow(self):
        from mlflow import MlflowClient

        uri = self.variables.get("MLFLOW_TRACKING_URI", self.tracking_uri)
        if password := self.variables.get("MLFLOW_TRACKING_PASSWORD"):
            uri = uri.replace("http://", f"http://brs:{password}@")
        return MlflowClient(uri, uri)

    @contextmanager
    def ui(self, *jobs):
        """`brs ui`, or with job files `brs up`."""
        # A background job ignores Ctrl-C, and its children would inherit that.
        options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
        with self.start(
            "up" if jobs else "ui", *jobs, "--port", 0, "--prefect-port", 0, **options
        ) as process:
            try:
                lines = [process.stdout.readline() for _ in range(3)]
                assert all(lines), process.stderr.read()
                mlflow, prefect = re.findall(r"http://\S+", "".join(lines))
                yield Ui(process, mlflow, prefect, (self.home / "prefect" / "secret").read_text())
            finally:
                groups = server_groups(process)
                process.kill()  # The hardest case for servers that must not outlive it.
                wait_until(lambda: not living(groups))


@dataclass(frozen=True)
class Ui:
    process: subprocess.Popen
    mlflow: str
    prefect: str
    secret: str

    def ask_prefect(self, path, query=None, method=None):
        login = b64encode(self.secret.encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        sent = None if query is None else json.dumps(query)
        status, body = request(f"{self.prefect}/api/{path}", sent, headers, method)
        assert status < 300, body
        return json.loads(body or "null")

    def beside(self, folder):
        """A shell with a home of its own, for which both servers are remote."""
        return Shell(folder).setting(
            PREFECT_API_URL=f"{self.prefect}/api",
            PREFECT_API_AUTH_STRING=self.secret,
            PREFECT_HOME=str(folder / "prefect"),
            MLFLOW_TRACKING_URI=self.mlflow.partition("/#")[0],
            MLFLOW_TRACKING_USERNAME="brs",
            MLFLOW_TRACKING_PASSWORD=self.secret.removeprefix("brs:"),
        )

    def runs(self, deployment, *states):
        query = {
            "deployments": {"name": {"any_": [deployment]}},
            "flow_runs": {"state": {"type": {"any_": states}}},
        }
        return self.ask_prefect("flow_runs/filter", query)

    def events(self, job):
        found = self.ask_prefect(
            "events/filter", {"filter": {"resource": {"id": [f"brs.job.{job}"]}, "order": "ASC"}}
        )
        return found["events"]

    def flow_state(self, run):
        return self.ask_prefect(f"flow_runs/{run.data.tags['prefect_flow_run']}")["state_type"]

    def task_states(self, run):
        """The state of each task, by name, in the flow run that made an MLflow run."""
        query = {"flow_runs": {"id": {"any_": [run.data.tags["prefect_flow_run"]]}}}
        return {task["name"]: task["state_type"] for task in self.ask_prefect("task_runs/filter", query)}


@dataclass(frozen=True)
class Trained:
    shell: Shell
    first: dict
    second: dict


def trained(tmp_path_factory):
    """Versions 1 and 2 of `telecom`, with those seeds, in the folders `v1` and `v2`. Made only once."""
    return _train_in(tmp_path_factory.getbasetemp() / "trained")


@cache
def _train_in(folder):
    folder.mkdir(exist_ok=True)
    shell = Shell(folder)
    telecom_customers(1500, seed=7).to_csv(shell.folder / "customers.csv", index=False)
    telecom_customers(400, seed=8, first_id=5001).to_csv(shell.folder / "new.csv", index=False)
    command = ["train", "customers.csv", "--target", "churn", "--id", "customer_id", "--name", "telecom"]
    runs = [shell.json(*command, "--preset", "fast", "--seed", n, "--out", f"v{n}")[0] for n in (1, 2)]
    return Trained(shell, *runs)


def write_job(shell, name, more="", data="customers.csv"):
    text = f'data = "{data}"\ntarget = "churn"\nid = "customer_id"\npreset = "fast"\nmodels = "rlr"\n{more}\n'
    (shell.folder / f"{name}.toml").write_text(text)
    return f"{name}.toml"


def run_until(shell, step, *words):
    """Start a command, and return its process once it has printed that `step` has ended."""
    process = shell.start(*words)
    while step not in (line := process.stderr.readline()):
        assert re.match(r" *\d", line), line
    return process


def finish(process, status=0):
    with process:
        try:
            stdout, stderr = process.communicate(timeout=PATIENCE)
        finally:
            process.kill()
    assert process.returncode == status, stderr
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


def request(url, body=None, headers=None, method=None):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=PATIENCE)) as connection:
        connection.request(method or ("POST" if body else "GET"), parts.path, body, headers or {})
        response = connection.getresponse()
        return response.status, response.read().decode()


def wait_until(condition, pause=0.1):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)


def server_groups(process):
    """The process groups that children of `process` lead: one for each server that it has started."""
    return {group for pid, parent, group in _processes() if parent == process.pid and group == pid}


def living(groups):
    return [pid for pid, _, group in _processes() if group in groups]


def _processes():
    fields = ["-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "stat="]
    rows = map(str.split, subprocess.check_output(["ps", "-A", *fields], text=True).splitlines())
    return [tuple(map(int, numbers)) for *numbers, state in rows if not state.startswith("Z")]


def outcome_of(
    frame, target="churn", *, preset="fast", method=None, models=None, stakes=None, calendar=None, **roles
):
    """The flow's steps on a DataFrame, with no servers. `roles` may name an id, group, time or weight."""
    from brs import threads
    from brs.binning.calendar import Calendar
    from brs.models.catalog import COMMITTEE, check_models
    from brs.settings import make_settings
    from brs.tables.frames import FrameTable
    from brs.training import fitting, ingest, outcome, problem

    settings, models = make_settings(preset, method), check_models(models)
    calendar = calendar or Calendar()
    features = tuple(frame.columns.drop([target, *(name for role, name in roles.items() if role != "keep")]))
    with threads.budget(None):
        read = ingest.ingest(FrameTable(frame), ingest.Roles(features, (target,), **roles), {}, calendar)
        binned = problem.binarize(read, settings, guard=True)
        posed = problem.pose(read, binned, read.targets[0], settings, 0, guard=True)
        selections = fitting.select_variables(posed)
        fitted = [fitting.fit_folds(posed, selections, name) for name in models if name != COMMITTEE]
        return outcome.conclude(posed, selections, fitted, models, stakes)
