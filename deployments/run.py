"""Running the training flow once, from this process."""

import os
import time
from typing import TYPE_CHECKING

from brs.deployments.prefect_server import prefect_api
from brs.job import Job

if TYPE_CHECKING:
    from brs.tasks.publishing import Published

RECORDING_SECONDS = 10


def run_training(job: Job) -> list["Published"]:
    from brs.sources.opening import open_table
    from brs.training.plan import plan_job

    with open_table(job) as table:
        plan = plan_job(job, table)  # Bad settings are refused here, before any server starts.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # The UI still gets the logs.
    with prefect_api() as wait_until_ready:
        from brs.flows.train import train
        from brs.tasks.store import connect

        connect()
        wait_until_ready()
        run_name = f"{plan.experiment} {time.strftime('%Y-%m-%d %H:%M:%S')}"
        try:
            return train.with_options(flow_run_name=lambda: run_name)(job)
        finally:
            _wait_until_recorded(run_name)


def _wait_until_recorded(run_name: str) -> None:
    """Task states and logs travel in the background: a temporary server must stay until they arrive."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=RECORDING_SECONDS)
    APILogWorker.drain_all(timeout=RECORDING_SECONDS)
    ours = FlowRunFilter(name=FlowRunFilterName(any_=[run_name]))
    deadline, seen = time.monotonic() + RECORDING_SECONDS, -1
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            tasks = client.read_task_runs(flow_run_filter=ours)
            if len(tasks) == seen and all(task.state and task.state.is_final() for task in tasks):
                return
            seen = len(tasks)
            time.sleep(0.05)
