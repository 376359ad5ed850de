"""The model registry. Nothing here imports Prefect, so scoring by name does not pay for it."""

import json
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from brs.errors import InputError, suggestion
from brs.home import home, local_tracking_uri, tracking_uri
from brs.model import Model
from brs.store.folder import load_model
from brs.tables.labels import Label
from brs.tasks.store import connect, exclusive

CHAMPION = "champion"
MODEL_FOLDER = "data/model"  # Within a logged MLflow model.
_REFERENCE = re.compile(r"(models:/)?(?P<name>[^/@]+)(/(?P<version>\d{1,9})|@(?P<alias>[^/@]+))?")
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


@dataclass(frozen=True)
class Registered:
    name: str
    version: int
    champion: int  # The version that holds the alias now.

    @property
    def reference(self) -> str:
        """The shortest way to name this version to `brs score`."""
        return self.name if self.version == self.champion else f"models:/{self.name}/{self.version}"


def champion(client: MlflowClient, name: str) -> ModelVersion | None:
    try:
        return client.get_model_version_by_alias(name, CHAMPION)
    except MlflowException as error:
        if error.error_code in _ABSENT:
            return None
        raise


def champion_positive(client: MlflowClient, name: str, target: str) -> Label | None:
    """The class that the champion scores, so that retraining never flips what a score means."""
    current = champion(client, name)
    if current is None or current.tags.get("target") != target:
        return None
    positive: Label | None = json.loads(current.tags.get("positive", "null"))
    return positive


def register(client: MlflowClient, name: str, run_id: str, model: Model) -> Registered:
    """Add the run's logged model as a new version. It becomes the champion only if there is none."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    tags = {
        "target": model.target,
        "positive": json.dumps(model.classes.positive_label),
        "kind": model.kind,
        "auc": f"{model.validated_auc:.4f}",
    }
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    with exclusive():  # Setting an alias has no compare-and-swap.
        version = client.create_model_version(name, source, run_id, tags)
        current = champion(client, name)
        if current is None:
            client.set_registered_model_alias(name, CHAMPION, version.version)
    return Registered(name, int(version.version), int((current or version).version))


def promote(name: str, version: int) -> None:
    load_registered(f"models:/{name}/{version}")  # A version that cannot be loaded must not take over.
    connect().set_registered_model_alias(name, CHAMPION, str(version))


def load_registered(reference: str) -> Model:
    """Load the champion of a registered name, or the model at a `models:/` URI."""
    unknown = f"{reference!r} is neither a model folder nor a registered model."
    if tracking_uri() == local_tracking_uri() and not (home() / "mlflow").exists():
        raise InputError(f"{unknown} Nothing is registered in {home()}; is BRS_HOME set?")
    parts = _REFERENCE.fullmatch(reference)
    if parts is None:
        raise InputError(f"{unknown} Write NAME, models:/NAME/VERSION or models:/NAME@ALIAS.")
    client, name = connect(), parts["name"]
    # MLflow's own download of a models:/ URI looks in its default registry, whichever one it is given.
    try:
        version = (
            parts["version"] or client.get_model_version_by_alias(name, parts["alias"] or CHAMPION).version
        )
        source = client.get_model_version_download_uri(name, version)
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        names = [model.name for model in client.search_registered_models()]
        raise InputError(error.message if name in names else f"{unknown} {suggestion(name, names)}") from None
    with tempfile.TemporaryDirectory() as scratch:
        folder = download_artifacts(f"{source}/{MODEL_FOLDER}", dst_path=scratch, tracking_uri=tracking_uri())
        return load_model(Path(folder))
