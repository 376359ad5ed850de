"""Each job's champion and last decision, from MLflow, and its next runs, from Prefect if that is up."""

from dataclasses import dataclass, replace
from datetime import datetime

from brs.deployments.prefect_server import use_running_server
from brs.deployments.run import quiet_prefect
from brs.home import has_store


@dataclass(frozen=True)
class Status:
    job: str
    name: str | None = None  # Of the registered model. A job has one per target, or none yet.
    champion: int | None = None
    auc: float | None = None
    decision: str | None = None
    reason: str | None = None
    decided: datetime | None = None
    served: bool = False
    next_retraining: datetime | None = None
    next_scoring: datetime | None = None
    paused: tuple[str, ...] = ()  # Of "retrain" and "score".
    failure: str | None = None  # Why its latest run failed, if it did.


def read_status() -> list[Status]:
    quiet_prefect()
    rows, prefect_is_up = [], use_running_server()
    if has_store():
        from brs.tasks.champions import standings
        from brs.tasks.store import connect

        rows = [Status(**vars(standing)) for standing in standings(connect())]
    return sorted(_with_runs(rows) if prefect_is_up else rows, key=lambda row: (row.job, row.name or ""))


def _with_runs(rows: list[Status]) -> list[Status]:
    from prefect.client.orchestration import get_client

    from brs.deployments.served import ENDED, is_paused, next_run, runs_of, served_deployments

    with get_client(sync_client=True) as prefect:
        for flow, deployment in served_deployments():
            if not any(row.job == deployment.name for row in rows):
                rows.append(Status(deployment.name))
            latest = runs_of(prefect, [deployment.id], *ENDED)[:1]
            failed = [
                f"{flow}: {run.state.message}" for run in latest if run.state and not run.state.is_completed()
            ]
            for i, row in enumerate(rows):
                if row.job == deployment.name:
                    paused = (*row.paused, *[flow] * is_paused(deployment))
                    row = replace(
                        row, served=True, paused=paused, failure=row.failure or next(iter(failed), None)
                    )
                    due = next_run(deployment)
                    rows[i] = (
                        replace(row, next_scoring=due)
                        if flow == "score"
                        else replace(row, next_retraining=due)
                    )
    return rows
