"""The connection to MLflow: SQLite under `BRS_HOME`, unless `MLFLOW_TRACKING_URI` says otherwise."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.entities import PagedList

from brs.errors import InputError
from brs.home import home_folder, local_tracking_uri, tracking_uri
from brs.tasks.relocation import relocate
from brs.tasks.remote import check_reachable

Found = TypeVar("Found")

PAGE = 1000
# Left alone, an experiment opens on a tracing page, and its table of runs shows no metric.
_VIEW = "brs"
_VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_COLUMNS = [
    *(f"metrics.`{name}`" for name in ("auc", "average_precision", "log_loss", "top_decile_lift")),
    *(f"params.`{name}`" for name in ("model", "preset", "seed", "rows")),
]
_EXPERIMENT_TAGS = {
    "mlflow.experimentKind": "custom_model_development",
    _VIEW_TAG: json.dumps({"selectedColumns": _COLUMNS}),
}


def exclusive() -> AbstractContextManager[object]:
    """Take turns with other brs processes that use the local store. A store elsewhere has no such lock."""
    local = tracking_uri() == local_tracking_uri()
    return FileLock(home_folder("mlflow") / "store.lock") if local else nullcontext()


def connect() -> MlflowClient:
    check_reachable("MLFLOW_TRACKING_URI")
    with exclusive():  # The first connection creates the tables, which two processes must not do at once.
        # Where the environment names a store, MLflow knows its registry: Databricks has one of its own.
        local = None if os.environ.get("MLFLOW_TRACKING_URI") else tracking_uri()
        client = MlflowClient(tracking_uri(), os.environ.get("MLFLOW_REGISTRY_URI") or local)
        client.search_registered_models(max_results=1)
        if tracking_uri() == local_tracking_uri():
            relocate(home_folder("mlflow") / "mlflow.db", _artifacts(), _VIEW_TAG)
    return client


def every_page(search: Callable[..., PagedList[Found]], *arguments: object) -> Iterator[Found]:
    """Yield all that one of the client's searches finds. A single call gives only its first page."""
    page = search(*arguments, max_results=PAGE)
    yield from page
    while page.token:
        page = search(*arguments, max_results=PAGE, page_token=page.token)
        yield from page


def experiment_id(client: MlflowClient, name: str) -> str:
    """Find or create an experiment."""
    if client.get_experiment_by_name(name) is None:
        # Left alone, a database without a server puts artifacts in the working folder.
        serverless = re.match(r"(sqlite|postgresql|mysql|mssql)[:+]", tracking_uri())
        location = (os.environ.get("MLFLOW_DEFAULT_ARTIFACT_ROOT") or _artifacts()) if serverless else None
        try:
            client.create_experiment(name, location, _EXPERIMENT_TAGS)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage != "active":
        raise InputError(f"The MLflow experiment {name!r} was deleted. Restore it, or choose another --name.")
    return str(experiment.experiment_id)


def own_experiments(client: MlflowClient) -> list[str]:
    """The ids of the experiments that brs has made."""
    return [found.experiment_id for found in every_page(client.search_experiments) if _VIEW_TAG in found.tags]


def latest_runs_page(client: MlflowClient) -> str:
    """Where, below the UI's address, the experiment of the latest training run is listed."""
    experiments = own_experiments(client)
    latest = experiments and client.search_runs(experiments, "tags.level = 'target'", max_results=1)
    if not latest:
        return ""
    experiment = latest[0].info.experiment_id
    return f"/#/experiments/{experiment}/runs?workflowType=machine_learning&viewStateShareKey={_VIEW}"


def _artifacts() -> str:
    return (home_folder("mlflow") / "artifacts").as_uri()
