"""The connection to MLflow: SQLite under `BRS_HOME`, unless `MLFLOW_TRACKING_URI` says otherwise."""

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from brs.errors import InputError
from brs.home import home_folder, local_tracking_uri, tracking_uri


def connect() -> MlflowClient:
    uri = tracking_uri()
    if uri != local_tracking_uri():
        return MlflowClient(uri)
    # The first connection creates the tables, which two processes must not do at once.
    with FileLock(home_folder("mlflow") / "setup.lock"):
        client = MlflowClient(uri, uri)
        client.search_registered_models(max_results=1)
    return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """Find or create an experiment. Left alone, a store without a server puts artifacts in the working folder."""
    if client.get_experiment_by_name(name) is None:
        serverless = tracking_uri().startswith("sqlite:")
        location = (home_folder("mlflow") / "artifacts").as_uri() if serverless else None
        try:
            client.create_experiment(name, location)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment is not None
    if experiment.lifecycle_stage != "active":
        raise InputError(f"The MLflow experiment {name!r} was deleted. Restore it, or choose another --name.")
    return str(experiment.experiment_id)
