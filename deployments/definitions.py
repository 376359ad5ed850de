"""A job's deployments: `retrain/NAME`, and `score/NAME` if it has a [score] section."""

from collections.abc import Mapping
from typing import Any

from prefect import Flow
from prefect.client.schemas.responses import DeploymentResponse
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron

from brs.deployments.served import TAG, run_parameters
from brs.flows.retrain import retrain
from brs.flows.score import score
from brs.job import Job, ScoringJob
from brs.tasks.announcing import NEW_DATA, resource_id


def deployments_of(
    job: Job, existing: Mapping[tuple[str, str], DeploymentResponse]
) -> list[RunnerDeployment]:
    """Return the job's deployments. What is paused among the `existing` ones, by flow and name, stays so."""
    assert job.name is not None

    def deployment(
        flow: Flow[..., Any], settings: Job | ScoringJob, cron: str | None, triggers: list[Any]
    ) -> RunnerDeployment:
        before = existing.get((flow.name, str(job.name)))
        active = before is None or all(schedule.active for schedule in before.schedules)
        made = flow.to_deployment(
            str(job.name),
            schedules=[Cron(cron, timezone=job.timezone, active=active)] if cron else [],
            paused=before is not None and before.paused,
            concurrency_limit=1,
            parameters=run_parameters(settings),
            triggers=triggers,
            tags=[TAG],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )
        assert isinstance(made, RunnerDeployment)
        return made

    on_new_data = DeploymentEventTrigger(
        name=f"New data for {job.name}",
        expect={NEW_DATA},
        match={"prefect.resource.id": resource_id(job.name)},
        parameters={"data": "{{ event.payload.get('path', '') }}"},
    )
    scoring = [deployment(score, ScoringJob.model_validate(job), job.score.schedule, [])] if job.score else []
    return [deployment(retrain, job, job.schedule, [on_new_data]), *scoring]
