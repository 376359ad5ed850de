"""The same flow on Dask."""

import json
import os
import signal

import distributed
import numpy as np
import pytest

import brs
from brs.synthetic import telecom_customers
from support import finish, wait_until

TRAIN = (
    "train",
    "parts",
    "--target",
    "churn",
    "internet",
    "--id",
    "customer_id",
    "--preset",
    "fast",
    "--json",
)


@pytest.fixture(scope="module")
def table():
    table = telecom_customers(6000, seed=2)
    return table.assign(leak=table.churn, internet=table.internet.where(table.index % 10 > 0))


@pytest.fixture(scope="module")
def shell(ui, table, tmp_path_factory):
    shell = ui.beside(tmp_path_factory.mktemp("cluster"))
    (shell.folder / "parts").mkdir()
    for i in range(3):
        table[2000 * i : 2000 * (i + 1)].iloc[:, :: -1 if i else 1].to_csv(
            shell.folder / f"parts/{i}.csv", index=False
        )
    shell.run(*TRAIN, "--out", "local")
    return shell


def assert_same_scores(shell, folder, table):
    for target in ("churn", "internet"):
        ours, local = (
            brs.load(shell.folder / own / target).predict_proba(table) for own in (folder, "local")
        )
        np.testing.assert_array_equal(ours, local)


def test_two_workers_give_the_local_scores(shell, ui, table):
    in_pieces = "import brs.tasks.cluster as c, brs.cli.main as m; c.PIECE_BYTES = 100_000; m.main()"
    command = ("-c", in_pieces, *TRAIN, "--cluster", 2, "--name", "two", "--out", "two")
    result, _ = json.loads(shell.run(*command, program="python").stdout)
    assert_same_scores(shell, "two", table)
    run = shell.mlflow().get_run(result["run_id"])
    expected = {
        "Read a part 3",
        "Bin some columns 1",
        "Select in a fold: churn 1",
        "LogitBoost in a fold: internet 3",
    }
    wait_until(lambda: expected <= set(ui.task_states(run)))


def test_a_killed_worker_does_not_fail_the_run(shell, table):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        workers = client.run(os.getpid)
        process = shell.start(
            *TRAIN, "--cluster", cluster.scheduler_address, "--name", "hurt", "--out", "hurt"
        )
        while "Select variables" not in (line := process.stderr.readline()):
            assert line
        wait_until(lambda: any(client.processing().values()) or process.poll() is not None, pause=0.01)
        busy = next(address for address, keys in client.processing().items() if keys)
        os.kill(workers[busy], signal.SIGKILL)
        finish(process)
        assert not [
            name
            for own in client.run(lambda dask_worker: list(dask_worker.plugins)).values()
            for name in own
            if name.startswith("brs-")
        ]
    assert_same_scores(shell, "hurt", table)
