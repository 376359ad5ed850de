"""Asking a running Prefect server about the served jobs, and for runs of them."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import DeploymentFilter, FlowFilter, FlowRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.client.schemas.responses import DeploymentResponse
from prefect.client.schemas.schedules import CronSchedule
from prefect.client.schemas.sorting import FlowRunSort
from prefect.events.utilities import emit_event
from prefect.events.worker import EventsWorker

from brs.errors import InputError, suggestion
from brs.job import Job, ScoringJob, anchored, checked, overridden
from brs.schedules import not_cron
from brs.tasks.announcing import NEW_DATA, resource_id

TAG = "brs"
PAGE = 200
ENDED = ("COMPLETED", "FAILED", "CRASHED")


def served_deployments() -> list[tuple[str, DeploymentResponse]]:
    """Every deployment of ours, with its flow's name."""
    ours = DeploymentFilter.model_validate({"tags": {"all_": [TAG]}})
    found: list[tuple[str, DeploymentResponse]] = []
    with get_client(sync_client=True) as prefect:
        for flow in ("retrain", "score"):
            named = FlowFilter.model_validate({"name": {"any_": [flow]}})
            for offset in count(0, PAGE):
                page = prefect.read_deployments(
                    flow_filter=named, deployment_filter=ours, limit=PAGE, offset=offset
                )
                found += [(flow, deployment) for deployment in page]
                if len(page) < PAGE:
                    break
    return found


def runs_of(
    prefect: SyncPrefectClient, deployments: Sequence[UUID], *states: str, **more: Any
) -> list[FlowRun]:
    """The latest runs that are in one of these states, latest first."""
    wanted = {"deployment_id": {"any_": list(deployments)}, "state": {"type": {"any_": list(states)}}} | more
    return prefect.read_flow_runs(
        flow_run_filter=FlowRunFilter.model_validate(wanted),
        sort=FlowRunSort.EXPECTED_START_TIME_DESC,
        limit=PAGE,
    )


def is_paused(deployment: DeploymentResponse) -> bool:
    """Whether someone has switched off the deployment, or all its schedules."""
    return deployment.paused or (
        bool(deployment.schedules) and not any(s.active for s in deployment.schedules)
    )


def next_run(deployment: DeploymentResponse) -> datetime | None:
    crons = [own.schedule for own in deployment.schedules if own.active and not deployment.paused]
    times = (next_time(cron.cron, cron.timezone) for cron in crons if isinstance(cron, CronSchedule))
    return min(times, default=None)


def next_time(cron: str, timezone: str | None) -> datetime:
    """Return when Prefect's server would next run a cron line. Refuse one that it never would."""
    from prefect.server.schemas.schedules import CronSchedule as ServerSchedule

    try:
        (due,) = asyncio.run(ServerSchedule(cron=cron, timezone=timezone or "UTC").get_dates(n=1))
    except ValueError:
        raise InputError(not_cron(cron)) from None
    return due


def run_parameters(job: Job | ScoringJob) -> dict[str, Any]:
    """Return a flow's parameters, without the settings that have no effect on a run."""
    idle: Any = {"schedule", "timezone", "score"} if isinstance(job, Job) else {"score": {"schedule"}}
    return {"job": job.model_dump(mode="json", exclude_defaults=True, exclude=idle)}


def start_run(flow: str, name: str, overrides: Mapping[str, Any]) -> FlowRun:
    """The overrides hold for this run only. For scoring they apply to the job's [score] section."""
    deployment, changes = _deployment(flow, name), anchored(overrides, Path())
    settings = deployment.parameters["job"]
    if flow == "score":
        parameters = run_parameters(
            checked(ScoringJob, settings | {"score": overridden(settings["score"], changes)})
        )
    else:
        parameters = run_parameters(checked(Job, overridden(settings, changes)))
    with get_client(sync_client=True) as prefect:
        return prefect.create_flow_run_from_deployment(deployment.id, parameters=parameters)


def announce_new_data(name: str) -> None:
    _deployment("retrain", name)
    emit_event(NEW_DATA, {"prefect.resource.id": resource_id(name)})
    EventsWorker.drain_all()


def wait_for(run: UUID) -> FlowRun:
    with get_client(sync_client=True) as prefect:
        while not ((found := prefect.read_flow_run(run)).state and found.state.is_final()):
            time.sleep(0.5)
    return found


def _deployment(flow: str, name: str) -> DeploymentResponse:
    served = {deployment.name: deployment for own, deployment in served_deployments() if own == flow}
    if name not in served:
        what = "job with a [score] section" if flow == "score" else "job"
        raise InputError(f"No {what} named {name!r} is served. {suggestion(name, served)}")
    return served[name]
