"""Running a flow once, from this process."""

import os
import time
from contextlib import suppress
from importlib import import_module
from typing import Any, Literal

from brs.deployments.prefect_server import prefect_api, use_running_server
from brs.errors import InputError
from brs.job import Job, job_name

RECORDING_SECONDS = 10


def run_flow(name: Literal["train", "retrain"], job: Job) -> Any:
    experiment = check_job(job)
    quiet_prefect()
    with prefect_api() as wait_until_ready:
        flow = getattr(import_module(f"brs.flows.{name}"), name)
        from brs.tasks.store import connect

        connect()
        wait_until_ready()
        run_name = f"{experiment} {time.strftime('%Y-%m-%d %H:%M:%S')}"
        try:
            return flow.with_options(flow_run_name=lambda: run_name)(job)
        finally:
            _wait_until_recorded(run_name)


def check_job(job: Job) -> str:
    """Refuse bad settings before any server starts, and return the job's name.

    A table at a URL is left to the flow: fetching it is slow, and may need a secret that Prefect holds.
    """
    from brs.sources.locations import is_url
    from brs.sources.opening import open_table
    from brs.training.plan import check_settings, plan_job

    check_settings(job)
    if not any(map(is_url, job.data)):
        with open_table(job) as table:
            plan_job(job, table)
    return job_name(job)


def quiet_prefect() -> None:
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # The UI still gets the logs.


def _wait_until_recorded(run_name: str) -> None:
    """Task states and logs travel in the background: a temporary server must stay until they arrive."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=RECORDING_SECONDS)
    APILogWorker.drain_all(timeout=RECORDING_SECONDS)
    ours = FlowRunFilter(name=FlowRunFilterName(any_=[run_name]))
    deadline, seen = time.monotonic() + RECORDING_SECONDS, -1
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=ours)
            if len(tasks) == seen and all(task.state and task.state.is_final() for task in tasks):
                return
            seen = len(tasks)
            time.sleep(0.05)


def running_secret(name: str) -> str:
    """A Prefect secret, for a command that is no flow."""
    if not use_running_server():
        raise InputError(f"The secret {name!r} needs a running Prefect server. Start `brs ui` or `brs up`.")
    quiet_prefect()
    from brs.tasks.secrets import prefect_secret

    return prefect_secret(name)
