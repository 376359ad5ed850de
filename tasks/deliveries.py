"""Which of a job's champions score into which place. Nothing here imports Prefect."""

from dataclasses import dataclass

from mlflow import MlflowClient

from brs.errors import InputError
from brs.job import Batch, ScoringJob, slug
from brs.model import Model
from brs.tasks.registry import find_version, load_version
from brs.tasks.store import every_page

TARGET = "{target}"


@dataclass(frozen=True)
class Delivery:
    """One file or table of scores."""

    batch: Batch
    names: list[str]  # Of the registered models whose scores it holds.

    def champions(self, client: MlflowClient) -> tuple[list[Model], list[int]]:
        """Load the models, and return them with their versions."""
        versions = [find_version(client, name) for name in self.names]
        return [load_version(client, version) for version in versions], [int(v.version) for v in versions]


def deliveries(client: MlflowClient, job: ScoringJob) -> list[Delivery]:
    """Return a delivery per target if the destination has {target} in it, and else one for them all."""
    batch, names = job.score, _models(client, job)
    if TARGET not in (batch.table or batch.out):
        return [Delivery(batch, list(names.values()))]

    def filled(target: str) -> Batch:
        places = {"out": batch.out, "table": batch.table}
        return batch.model_copy(update={key: at and at.replace(TARGET, target) for key, at in places.items()})

    return [Delivery(filled(target), [name]) for target, name in names.items()]


def _models(client: MlflowClient, job: ScoringJob) -> dict[str, str]:
    """Return each target's registered model: NAME for a job of one target, and else NAME-TARGET."""
    found = {}
    # The latest last: a job that has gained or lost a target leaves a model under the other name.
    for model in sorted(every_page(client.search_registered_models), key=lambda m: m.last_updated_timestamp):
        if model.name == job.name or model.tags.get("job") == job.name:
            latest = max(model.latest_versions or (), key=lambda version: int(version.version), default=None)
            if latest and "target" in latest.tags and (len(job.target) < 2 or model.name != job.name):
                found[slug(latest.tags["target"])] = model.name
    if not found:
        raise InputError(f"The job {job.name!r} has no model yet. Run `brs retrain` first.")
    spellings = {_spelling(target): target for target in found}
    targets = [spellings.get(_spelling(target), slug(target)) for target in job.target] or sorted(found)
    return {target: found.get(target, f"{job.name}-{target}") for target in targets}


def _spelling(target: str) -> str:
    return slug(target).casefold().replace(" ", "_")
