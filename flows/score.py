"""Batch scoring with the champion."""

from prefect import flow

from brs.job import Job
from brs.tasks import scoring
from brs.tasks.session import one_at_a_time, session


@flow(name="score", persist_result=False)
def score(job: Job) -> list[scoring.Delivered]:
    """Score the table of the job's [score] section. A table that has gone bad leaves the old scores."""
    with session(job) as client, one_at_a_time(job, "score"):
        return scoring.score_all(client, job)
