"""Holding a new model against the champion."""

from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from brs.errors import InputError
from brs.files import private_folder
from brs.model import Model
from brs.retraining.changes import settings_digest
from brs.retraining.facts import Comparison
from brs.retraining.measuring import Champion, Judgement, judge, own_facts
from brs.retraining.recipe import Recipe
from brs.retraining.seen import Seen
from brs.tables.source import require_columns
from brs.tasks import registry
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked, log_drift
from brs.training.outcome import Outcome
from brs.training.plan import Plan

TRAINING_ROWS, RECIPE = "training_rows.npz", "recipe.json"


def compare(run: Tracked, plan: Plan, outcome: Outcome, *, gated: bool) -> Judgement:
    """Measure what the gate needs. Only a `gated` run pays for refitting the champion's settings."""

    def work() -> Judgement:
        current, alone = registry.champion(run.client, plan.destinations[run.target].name), own_facts(outcome)
        if current is None:
            return Judgement(alone)
        number = int(current.version)
        if (target := current.tags.get("target")) != run.target:
            why = f"Version {number} predicts another target, {target!r}."
            return Judgement(replace(alone, champion=number, obstacle=why))
        try:
            model = registry.load_version(run.client, current)
        except InputError as error:
            why = f"Version {number} cannot be loaded. {error}"
            return Judgement(replace(alone, champion=number, obstacle=why))
        champion = _champion(run.client, plan, current, model)
        dropped = require_columns(plan.job.drop, plan.table, "to drop")
        return judge(outcome, champion, plan.table, dropped, refit=gated)

    judgement = run_step([run], "compare", "Compare with the champion", work)
    if judgement.facts.comparison:
        run.log(metrics=_metrics(judgement.facts.comparison))
    if judgement.drift:
        log_drift(run, judgement.drift)
    return judgement


def save_for_the_gate(outcome: Outcome, folder: Path) -> None:
    """Write what a later run needs to hold its model against this one."""
    Seen.of(outcome).save(folder / TRAINING_ROWS)
    (folder / RECIPE).write_text(Recipe.of(outcome).model_dump_json(), encoding="utf-8")


def _champion(client: MlflowClient, plan: Plan, version: ModelVersion, model: Model) -> Champion:
    champion = Champion(
        int(version.version),
        model,
        None,
        same_data=version.tags.get("data_digest") == plan.data_digest,
        same_settings=version.tags.get("settings_digest") == settings_digest(plan),
    )
    if not (run_id := version.run_id):
        return champion
    logged = {file.path for file in client.list_artifacts(run_id)}
    with private_folder() as folder:
        seen, recipe = (
            Path(client.download_artifacts(run_id, name, str(folder))) if name in logged else None
            for name in (TRAINING_ROWS, RECIPE)
        )
        return replace(
            champion,
            seen=Seen.load(seen) if seen else None,
            recipe=Recipe.model_validate_json(recipe.read_bytes()) if recipe else None,
            gate_auc=client.get_run(run_id).data.metrics.get("new_auc"),
        )


def _metrics(comparison: Comparison) -> dict[str, float]:
    figures = {"rows": comparison.n_rows, "p_value": comparison.main.p_value}
    for name, test in {"auc": comparison.auc, "log_loss": comparison.log_loss}.items():
        if test:
            figures |= {name: test.challenger, f"champion_{name}": test.champion}
    return {f"new_{key}": value for key, value in figures.items()}
