"""What `brs up` puts in order when it starts, after a stop, a crash or a change of jobs."""

from collections.abc import Sequence
from datetime import UTC, datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.states import Cancelled

from brs.deployments.prefect_server import is_own_server
from brs.deployments.served import runs_of, served_deployments
from brs.tasks.recovery import close_dead_runs, is_alive, mark_crashed
from brs.tasks.store import connect


def take_over(served: Sequence[UUID], names: Sequence[str]) -> None:
    with get_client(sync_client=True) as prefect:
        for _, deployment in served_deployments():
            # On a shared server, other jobs' deployments are served from elsewhere.
            if (
                deployment.id not in served
                and not deployment.work_pool_name
                and (is_own_server() or deployment.name in names)
            ):
                prefect.delete_deployment(deployment.id)
        for deployment_id in served:
            for run in runs_of(prefect, [deployment_id], "PENDING", "RUNNING", "CANCELLING"):
                if not is_alive(run.id):
                    mark_crashed(prefect, run.id)
            _skip_missed(prefect, deployment_id)
    close_dead_runs(connect())


def _skip_missed(prefect: SyncPrefectClient, deployment: UUID) -> None:
    """Of the scheduled runs that fell due during downtime, the latest is enough."""
    due = {"expected_start_time": {"before_": datetime.now(UTC)}, "tags": {"all_": ["auto-scheduled"]}}
    while superseded := runs_of(prefect, [deployment], "SCHEDULED", **due)[1:]:
        for run in superseded:
            why = "A later run that was also missed takes its place."
            prefect.set_flow_run_state(run.id, Cancelled(name="Skipped", message=why), force=True)
    # A run holds the job as it was when the run was scheduled.
    for run in runs_of(prefect, [deployment], "SCHEDULED", **due):
        prefect.update_flow_run(run.id, parameters=prefect.read_deployment(deployment).parameters)
