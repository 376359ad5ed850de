"""The life of the servers that brs starts."""

import json
import re
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from support import QUICK, Shell, finish, living, server_groups, trained, wait_until

TRAIN = ("train", "customers.csv", "--target", "churn", "--id", "customer_id")


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    return trained(tmp_path_factory).shell


@pytest.fixture
def fresh(tmp_path, customers):
    customers.to_csv(tmp_path / "customers.csv", index=False)
    return Shell(tmp_path)


def test_two_first_runs_at_once_both_register_and_leave_no_server(fresh):
    processes = [fresh.start(*TRAIN, *QUICK, "--out", "model", "--json") for _ in range(2)]
    groups = set()

    def both_ended():
        groups.update(*map(server_groups, processes))
        return all(process.poll() is not None for process in processes)

    wait_until(both_ended)
    results = [json.loads(finish(process).stdout)[0] for process in processes]
    assert {result["version"] for result in results} == {1, 2}
    assert sum(result["champion"] for result in results) == 1
    assert groups and not living(groups)


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_no_server_outlives_an_interrupted_run(shell, sent, status):
    (shell.folder / "slow.toml").write_text('models = "rnb"\n[method]\nfolds = 20\nrnb.n_estimators = 2000\n')
    # A background job ignores Ctrl-C, and its children would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = shell.start("train", "slow.toml", *TRAIN[1:], "--name", sent.name)
    signal.signal(signal.SIGINT, before)
    while "Select variables" not in (line := process.stderr.readline()):
        assert re.match(r" *\d", line), line
    groups = server_groups(process)
    process.send_signal(sent)
    done = finish(process, status)
    assert groups and "Traceback" not in done.stderr
    wait_until(lambda: not living(groups))
    if sent != signal.SIGKILL:
        client = shell.mlflow()
        (run,) = client.search_runs([client.get_experiment_by_name(sent.name).experiment_id])
        assert run.info.status == "FAILED"
        with closing(sqlite3.connect(shell.home / "prefect" / "prefect.db")) as prefect:
            query = "SELECT state_type FROM flow_run WHERE id = ?"
            assert prefect.execute(query, [run.data.tags["prefect_flow_run"]]).fetchall() == [("CRASHED",)]


@pytest.mark.parametrize("variable", ["PREFECT_API_URL", "MLFLOW_TRACKING_URI"])
def test_a_named_server_that_is_down_is_refused_by_name(fresh, variable):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        message = fresh.setting(PREFECT_HOME=str(fresh.home), **{variable: url}).refusal(*TRAIN, *QUICK)
    assert variable in message and url in message


def test_a_port_that_is_taken_is_refused(fresh):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port}" in fresh.run("ui", "--port", port, "--prefect-port", 0, status=2).stderr
