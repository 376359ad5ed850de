"""What surrounds every flow run: its sign of life, clearing up after dead runs, and its table."""

from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from brs import threads
from brs.errors import hiding_cells
from brs.job import Job, ScoringJob
from brs.sources.opening import open_table
from brs.tasks.locks import lock
from brs.tasks.recovery import alive, close_dead_runs
from brs.tasks.secrets import prefect_secret
from brs.tasks.step import progress
from brs.tasks.store import connect
from brs.training.plan import Plan, plan_job


@contextmanager
def session(job: Job | ScoringJob) -> Iterator[MlflowClient]:
    with hiding_cells(), alive(), threads.budget(job.threads):
        client = connect()
        close_dead_runs(client)
        yield client


@contextmanager
def planned(job: Job) -> Iterator[Plan]:
    with open_table(job, prefect_secret) as table:
        yield plan_job(job, table)


@contextmanager
def one_at_a_time(job: str, flow: str) -> Iterator[None]:
    """Wait for any other run of this flow and job to end."""
    turn = lock(flow, job)
    progress.info("Waiting for any other run of this job", extra={"seconds": None})
    with turn:
        yield
