"""Holding a new model against the champion."""

from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from brs.errors import InputError
from brs.files import private_folder
from brs.retraining import gate
from brs.retraining.seen import Seen
from brs.retraining.verdict import Verdict
from brs.tables.source import require_columns
from brs.tasks import registry
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked, log_drift
from brs.training.outcome import Outcome
from brs.training.plan import Plan

TRAINING_ROWS = "training_rows.npz"


def compare(run: Tracked, plan: Plan, outcome: Outcome) -> Verdict:
    def work() -> Verdict:
        current = registry.champion(run.client, plan.destinations[run.target].name)
        if current is None:
            return gate.judge(outcome, None, plan.table, plan.calendar)
        number = int(current.version)
        if current.tags.get("target") != run.target:
            return Verdict(
                number, False, f"Version {number} predicts another target, {current.tags.get('target')!r}."
            )
        if current.tags.get("data_digest") == plan.data_digest:
            return gate.without_new_rows(outcome, number)
        try:
            model = registry.load_version(run.client, current)
        except InputError as error:
            return Verdict(number, False, f"Version {number} cannot be loaded, so choose by hand. {error}")
        champion = gate.Champion(number, model, _seen(run.client, current))
        return gate.judge(
            outcome,
            champion,
            plan.table,
            plan.calendar,
            require_columns(plan.job.drop, plan.table, "to drop"),
        )

    verdict = run_step([run], "compare", "Compare with the champion", work)
    if duel := verdict.duel:
        measure = duel.measure.lower().replace(" ", "_")
        figures = {"rows": duel.n_rows, measure: duel.challenger, f"champion_{measure}": duel.champion}
        run.log(metrics={f"new_{key}": value for key, value in (figures | {"p_value": duel.p_value}).items()})
    if verdict.drift:
        log_drift(run, verdict.drift)
    return verdict


def _seen(client: MlflowClient, version: ModelVersion) -> Seen | None:
    run_id = version.run_id
    if not run_id or not any(file.path == TRAINING_ROWS for file in client.list_artifacts(run_id)):
        return None
    with private_folder() as folder:
        return Seen.load(Path(client.download_artifacts(run_id, TRAINING_ROWS, str(folder))))
