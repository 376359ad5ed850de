"""Batch scoring with the champion."""

from typing import Any

from prefect import State, flow

from brs.job import ScoringJob
from brs.tasks import scoring
from brs.tasks.announcing import completed
from brs.tasks.session import one_at_a_time, session


@flow(name="score", persist_result=False)
def score(job: ScoringJob) -> State[Any]:
    """Score the table of the job's [score] section. A table that has gone bad leaves the old scores."""
    with session(job) as client, one_at_a_time(job.name, "score"):
        delivered = scoring.score_all(client, job)
        return completed(delivered, [batch.headline for batch in delivered])
