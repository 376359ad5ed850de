"""A job's deployments: `retrain/NAME`, and `score/NAME` if it has a [score] section."""

from typing import Any

from prefect import Flow
from prefect.deployments.runner import EntrypointType, RunnerDeployment
from prefect.events import DeploymentEventTrigger
from prefect.schedules import Cron

from brs.deployments.served import TAG
from brs.flows.retrain import retrain
from brs.flows.score import score
from brs.job import Job
from brs.tasks.announcing import NEW_DATA, resource_id


def deployments_of(job: Job) -> list[RunnerDeployment]:
    assert job.name is not None
    parameters = {"job": job.model_dump(mode="json", exclude_defaults=True)}

    def deployment(flow: Flow[..., Any], cron: str | None, triggers: list[Any]) -> RunnerDeployment:
        made = flow.to_deployment(
            str(job.name),
            schedules=[Cron(cron, timezone=job.timezone)] if cron else [],
            concurrency_limit=1,
            parameters=parameters,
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
    scoring = [deployment(score, job.score.schedule, [])] if job.score else []
    return [deployment(retrain, job.schedule, [on_new_data]), *scoring]
