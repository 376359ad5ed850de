"""The model registry. Nothing here imports Prefect, so scoring by name does not pay for it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from brs.errors import InputError, suggestion
from brs.files import private_folder
from brs.home import has_store, home, tracking_uri
from brs.model import Model
from brs.store.folder import load_model
from brs.tables.labels import Label
from brs.tasks.store import connect, every_page, exclusive

CHAMPION = "champion"
MODEL_FOLDER = "data/model"  # Within a logged MLflow model.
_REFERENCE = re.compile(r"(models:/)?(?P<name>[^/@]+)(/(?P<version>\d{1,9})|@(?P<alias>[^/@]+))?")
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE")


@dataclass(frozen=True)
class Registered:
    name: str
    version: int
    champion: int | None  # The version that holds the alias now.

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


def champion_number(client: MlflowClient, name: str) -> int | None:
    current = champion(client, name)
    return None if current is None else int(current.version)


def champion_positive(client: MlflowClient, name: str, target: str) -> Label | None:
    """The class that the champion scores, so that retraining never flips what a score means."""
    current = champion(client, name)
    if current is None or current.tags.get("target") != target:
        return None
    positive: Label | None = json.loads(current.tags.get("positive", "null"))
    return positive


def register(
    client: MlflowClient, name: str, job: str, run_id: str, model: Model, tags: Mapping[str, str]
) -> int:
    """Add the run's logged model as a new version, and return its number."""
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code != "RESOURCE_ALREADY_EXISTS":
            raise
    client.set_registered_model_tag(name, "job", job)
    own = {
        "target": model.target,
        "positive": json.dumps(model.classes.positive_label),
        "kind": model.kind,
        "auc": f"{model.validated_auc:.4f}",
    }
    source = f"{client.get_run(run_id).info.artifact_uri}/model"
    with exclusive():  # Two at once would both take the next number.
        return int(client.create_model_version(name, source, run_id, {**own, **tags}).version)


def existing_registry(reference: str) -> MlflowClient:
    """A connection for a command that only looks things up, and must not leave an empty store behind."""
    if not has_store():
        raise InputError(f"{_unknown(reference)} Nothing is registered in {home()}; is BRS_HOME set?")
    return connect()


def load_registered(reference: str) -> tuple[Model, str, int]:
    """Load the champion of a registered name, or the model at a `models:/` URI; with its name and version."""
    client, parts = existing_registry(reference), _REFERENCE.fullmatch(reference)
    if parts is None:
        raise InputError(f"{_unknown(reference)} Write NAME, models:/NAME/VERSION or models:/NAME@ALIAS.")
    version = find_version(client, parts["name"], parts["version"], parts["alias"])
    return load_version(client, version), version.name, int(version.version)


def find_version(
    client: MlflowClient, name: str, number: int | str | None = None, alias: str | None = None
) -> ModelVersion:
    try:
        if number is None:
            return client.get_model_version_by_alias(name, alias or CHAMPION)
        return client.get_model_version(name, str(number))
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        names = [model.name for model in every_page(client.search_registered_models)]
        if name not in names:
            raise InputError(f"{_unknown(name)} {suggestion(name, names)}") from None
        if number is None and alias in (None, CHAMPION):
            raise InputError(f"{name!r} has no champion yet. `brs status` says why.") from None
        raise InputError(error.message) from None


def load_version(client: MlflowClient, version: ModelVersion) -> Model:
    # MLflow's own download of a models:/ URI looks in its default registry, whichever one it is given.
    source = client.get_model_version_download_uri(version.name, version.version)
    with private_folder() as scratch:
        try:
            folder = download_artifacts(
                f"{source}/{MODEL_FOLDER}", dst_path=str(scratch), tracking_uri=tracking_uri()
            )
        except (MlflowException, FileNotFoundError) as error:
            if isinstance(error, MlflowException) and error.error_code not in _ABSENT:
                raise
            raise InputError(f"The files of {version.name} version {version.version} are gone.") from None
        return load_model(Path(folder))


def _unknown(reference: str) -> str:
    return f"{reference!r} is neither a model folder nor a registered model."
