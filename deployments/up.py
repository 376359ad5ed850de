"""Serving jobs: the servers, the runner, and watching over both."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from brs.deployments.child import Child, spawn
from brs.deployments.prefect_server import alone, prefect_api
from brs.deployments.run import quiet_prefect
from brs.deployments.ui import Interfaces, interfaces
from brs.errors import InputError, listing
from brs.home import home, home_folder
from brs.job import Job

WATCH_SECONDS = 3
SWEEP_SECONDS = 30


@dataclass(frozen=True)
class Ended:
    flow: str
    job: str
    state: str
    message: str


@dataclass(frozen=True)
class Serving:
    interfaces: Interfaces
    runner: Child
    names: list[str]

    def watch(self) -> Iterator[Ended]:
        """Each run as it ends, until a child stops. Meanwhile the runs of killed processes are closed."""
        import httpx
        from mlflow.exceptions import MlflowException
        from prefect.client.orchestration import get_client

        from brs.deployments.served import ENDED, runs_of, served_deployments
        from brs.tasks.recovery import close_dead_runs
        from brs.tasks.store import connect

        served = {own.id: (flow, own.name) for flow, own in served_deployments() if own.name in self.names}
        since, swept = datetime.now(UTC), time.monotonic()
        while True:
            time.sleep(WATCH_SECONDS)
            for child in (*self.interfaces.servers, self.runner):
                child.check()
            # A server elsewhere may be down for a while, which is no reason to stop serving.
            with (
                suppress(httpx.HTTPError, MlflowException, InputError),
                get_client(sync_client=True) as prefect,
            ):
                runs = runs_of(prefect, list(served), *ENDED, end_time={"after_": since})
                ended = sorted(
                    (run for run in runs if run.end_time and run.end_time > since),
                    key=lambda r: r.end_time or since,
                )
                for run in ended:
                    assert run.deployment_id and run.end_time and run.state
                    since = run.end_time
                    yield Ended(*served[run.deployment_id], str(run.state.name), run.state.message or "")
                if ended or time.monotonic() > swept + SWEEP_SECONDS:
                    swept = time.monotonic()
                    close_dead_runs(connect())


@contextmanager
def serving(jobs: Sequence[Job], mlflow_port: int | None, prefect_port: int | None) -> Iterator[Serving]:
    """A table need not exist yet, so only the settings are checked here."""
    from brs.training.plan import check_settings

    names = [str(job.name) for job in jobs]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(f"More than one job is named {listing(repeated)}. Give each its own `name`.")
    for job in jobs:
        check_settings(job)
    folder = home_folder("prefect")
    with ExitStack() as stack:
        stack.enter_context(
            alone("up", f"`brs up` is already running for {home()}. Name all jobs in one command.")
        )
        running = stack.enter_context(interfaces(mlflow_port, prefect_port))
        stack.enter_context(prefect_api())
        quiet_prefect()
        _check_schedules(jobs)
        stack.callback(_close_interrupted)  # After the runner has stopped, and before the servers do.
        handover = folder / "jobs.json"
        handover.write_text(json.dumps([job.model_dump(mode="json") for job in jobs]))
        environment = {"BRS_HOME": str(home()), "PREFECT_FLOWS_HEARTBEAT_FREQUENCY": "30"}
        runner = stack.enter_context(
            spawn("brs.deployments.runner", [str(handover)], environment, folder / "runner.log")
        )
        while handover.exists():
            runner.check()
            time.sleep(0.1)
        yield Serving(running, runner, names)


def _check_schedules(jobs: Sequence[Job]) -> None:
    from brs.deployments.served import next_time

    for job in jobs:
        for cron in filter(None, [job.schedule, job.score.schedule if job.score else None]):
            next_time(cron, job.timezone)


def _close_interrupted() -> None:
    with suppress(Exception):  # The next start does it, if a server is gone.
        from brs.tasks.recovery import close_dead_runs
        from brs.tasks.store import connect

        close_dead_runs(connect())
