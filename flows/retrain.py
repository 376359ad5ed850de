"""Retraining: one pass of what a schedule does."""

import time
from typing import Any

from prefect import State, flow

from brs.flows.train import train_targets
from brs.job import Job, job_name, with_data
from brs.tasks.announcing import completed
from brs.tasks.deciding import find_incumbents, unchanged
from brs.tasks.session import one_at_a_time, planned, session


@flow(name="retrain", persist_result=False)
def retrain(job: Job, data: str = "") -> State[Any]:
    """Train if the data or the settings have changed, and promote the new model if it passes the gate.

    Args:
        job: What to train on, and how.
        data: A table to read in place of the job's own.
    """
    job, started = with_data(job, data), time.time()
    with session(job) as client, one_at_a_time(job_name(job), "retrain"), planned(job) as plan:
        incumbents = find_incumbents(client, plan, started)
        results = unchanged(client, plan)
        changed = [target for target in plan.roles.targets if target not in results]
        if changed:
            results |= zip(changed, train_targets(client, plan, changed, incumbents), strict=True)
        ordered = [results[target] for target in plan.roles.targets]
        return completed(ordered, [result.headline for result in ordered])
