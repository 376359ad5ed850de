"""Closing the runs of processes that were killed, which could not close their own.

While it runs, a flow holds a lock on a file named after its run. A file that nobody holds is a dead run's.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from brs.home import home_folder
from brs.tasks.locks import lock
from brs.tasks.store import own_experiments

_RUN_ID = "-".join("[0-9a-f]" * length for length in (8, 4, 4, 4, 12))
KILLED = "Its process was killed, or its machine went down."


@contextmanager
def alive() -> Iterator[None]:
    """Show that this flow run is alive for as long as the block lasts."""
    marker = FileLock(home_folder("running") / str(flow_run.id))
    with lock("running", ""):  # Between its making and its locking, the file would look like a dead run's.
        marker.acquire()
    path = Path(marker.lock_file)
    try:
        yield
    finally:
        with lock("running", ""):
            marker.release()
            path.unlink(missing_ok=True)


def is_alive(run: UUID) -> bool:
    with lock("running", ""):
        marker = home_folder("running") / str(run)
        return marker.exists() and _is_held(marker)


def close_dead_runs(mlflow: MlflowClient) -> None:
    with lock("running", ""):
        dead = [marker for marker in home_folder("running").glob(_RUN_ID) if not _is_held(marker)]
    with get_client(sync_client=True) as prefect:
        for marker in dead:
            mark_crashed(prefect, UUID(marker.name))
        _follow_prefect(mlflow, prefect, {marker.name for marker in dead})
    for marker in dead:
        marker.unlink(missing_ok=True)


def mark_crashed(prefect: SyncPrefectClient, run: UUID) -> None:
    with suppress(ObjectNotFound):
        if not _has_ended(prefect, run):
            prefect.set_flow_run_state(run, Crashed(message=KILLED), force=True)
        _crash_tasks(prefect, run)


def _follow_prefect(mlflow: MlflowClient, prefect: SyncPrefectClient, dead: Collection[str]) -> None:
    """End MLflow's runs whose flow run has ended, as one on another machine does when its heartbeat stops."""
    experiments = list(own_experiments(mlflow))
    for run in mlflow.search_runs(experiments, "attributes.status = 'RUNNING'") if experiments else []:
        flow = run.data.tags.get("prefect_flow_run")
        with suppress(ObjectNotFound, ValueError):
            if flow and (flow in dead or _has_ended(prefect, UUID(flow))):
                if mlflow.get_run(run.info.run_id).info.status == "RUNNING":  # It may just have finished.
                    mlflow.set_tag(run.info.run_id, "error", KILLED)
                    mlflow.set_terminated(run.info.run_id, "KILLED")
                _crash_tasks(prefect, UUID(flow))


def _crash_tasks(prefect: SyncPrefectClient, run: UUID) -> None:
    for task in prefect.read_task_runs(flow_run_filter=FlowRunFilter(id=FlowRunFilterId(any_=[run]))):
        if task.state and not task.state.is_final():
            prefect.set_task_run_state(task.id, Crashed(message=KILLED), force=True)


def _has_ended(prefect: SyncPrefectClient, run: UUID) -> bool:
    state = prefect.read_flow_run(run).state
    return state is not None and state.is_final()


def _is_held(marker: Path) -> bool:
    try:
        with FileLock(marker, timeout=0):
            return False
    except Timeout:
        return True
