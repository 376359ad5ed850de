"""MLflow runs: a parent per target and a child per model, with the same metric names in all of them.

Runs are addressed by id throughout, because MLflow's "active run" is local to a thread.
"""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag
from prefect.runtime import flow_run

import brs
from brs.errors import hiding_cells
from brs.evaluation.drift import Drift
from brs.evaluation.metrics import proportional_chance
from brs.files import private_folder
from brs.tables.writer import write_table
from brs.tasks.remote import check_reachable
from brs.tasks.store import experiment_id
from brs.training.outcome import Outcome
from brs.training.plan import Plan

MAX_PARAMETER = 6000


@dataclass
class Tracked:
    """One target's parent run, and how long its steps have taken so far."""

    client: MlflowClient
    experiment_id: str
    run_id: str
    target: str
    one_of_several: bool
    seconds: dict[str, float] = field(default_factory=dict)
    children: dict[str, str] = field(default_factory=dict)  # Model name to run id.
    unfinished: list[str] = field(default_factory=list)  # This run and its children, until each is closed.

    def log(
        self,
        run_id: str | None = None,
        *,
        params: Mapping[str, Any] = {},
        metrics: Mapping[str, float] = {},
        tags: Mapping[str, str] = {},
    ) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id or self.run_id,
            [Metric(key, float(value), now, 0) for key, value in metrics.items()],
            [Param(key, str(value)[:MAX_PARAMETER]) for key, value in _flat(params)],
            [RunTag(key, value) for key, value in tags.items()],
        )

    def name_after(self, version: int) -> None:
        """Put the version in every run's name, which is all that tells runs apart in the compare view."""
        for name, run_id in [(self.target, self.run_id), *self.children.items()]:
            self.client.update_run(run_id, name=f"{name} v{version}")

    def close(self, run_id: str, status: str = "FINISHED") -> None:
        self.client.set_terminated(run_id, status)
        self.unfinished.remove(run_id)

    def finish(self) -> None:
        times = {f"seconds_{step}": seconds for step, seconds in self.seconds.items()}
        self.log(metrics=times | {"seconds": sum(times.values())})
        self.close(self.run_id)


@contextmanager
def parent_runs(client: MlflowClient, plan: Plan, targets: Sequence[str]) -> Iterator[list[Tracked]]:
    """Open a run per target."""
    experiment = experiment_id(client, plan.job.experiment or plan.experiment)
    job = plan.job.model_dump(exclude={"target", "method", "models", "score"}, exclude_defaults=True)
    job |= {key: ", ".join(value) for key, value in job.items() if isinstance(value, list)}
    if as_of := plan.calendar.as_of:  # The day itself, where the job says today-90d.
        job["as_of"] = as_of
    chosen = {"seed": plan.job.seed, "preset": plan.job.preset, "models": ",".join(plan.models)}
    with _failing_together() as runs:
        for target in targets:
            runs.append(_open(client, experiment, target, "target", several=len(plan.roles.targets) > 1))
            runs[-1].log(params=job | chosen | {"target": target} | plan.settings.model_dump())
        yield runs


@contextmanager
def scoring_run(client: MlflowClient, job: str, name: str, version: int) -> Iterator[Tracked]:
    """Scoring has an experiment of its own, so that its many runs do not bury the models."""
    with _failing_together() as runs:
        run = _open(client, experiment_id(client, f"{job} (scoring)"), f"{name} v{version}", "scoring")
        runs.append(run)
        run.log(params={"name": name, "version": version})
        yield run
        run.close(run.run_id)


def _open(client: MlflowClient, experiment: str, name: str, level: str, *, several: bool = False) -> Tracked:
    tags = {"level": level, "brs_version": brs.__version__, "prefect_flow_run": str(flow_run.id)}
    run_id = client.create_run(experiment, tags=tags, run_name=name).info.run_id
    return Tracked(client, experiment, run_id, name, several, unfinished=[run_id])


@contextmanager
def _failing_together() -> Iterator[list[Tracked]]:
    """If the block fails, every run that it has listed and not closed is marked failed."""
    runs: list[Tracked] = []
    try:
        with hiding_cells():
            yield runs
    except BaseException as error:
        with suppress(Exception):  # The first error is the one to report, and the next run closes these.
            check_reachable("MLFLOW_TRACKING_URI")
            for run in runs:
                for run_id in list(run.unfinished):
                    run.log(run_id, tags={"error": f"{type(error).__name__}: {error}"[:2000]})
                    run.close(run_id, "FAILED")
        raise


def log_drift(run: Tracked, drift: Drift) -> None:
    run.log(metrics={"psi_score": drift.score, "psi_largest": max(drift.variables.values())})
    names = list(drift.variables)
    table = {
        "variable": names,
        "psi": list(drift.variables.values()),
        "shifted": [n in drift.shifted for n in names],
    }
    with private_folder() as folder:
        write_table([pa.record_batch(table)], folder / "drift.csv")
        run.client.log_artifacts(run.run_id, str(folder))


def log_models(run: Tracked, plan: Plan, outcome: Outcome) -> None:
    """A child run per model. The parent repeats the saved model's figures, since children start collapsed."""
    labels, model = outcome.problem.sample.labels, outcome.model
    shared = {
        "target": run.target,
        "seed": plan.job.seed,
        "preset": plan.job.preset,
        "data_digest": plan.data_digest,
    }
    shared |= {"rows": len(labels), "positive_class": model.classes.positive_label}
    for candidate in outcome.candidates:
        tags = {
            "mlflow.parentRunId": run.run_id,
            "level": "model",
            "prefect_flow_run": str(flow_run.id),
            "saved": str(candidate is outcome.chosen).lower(),
        }
        child = run.client.create_run(run.experiment_id, tags=tags, run_name=candidate.name).info.run_id
        run.children[candidate.name] = child
        run.unfinished.append(child)
        own = plan.settings.model_dump(include={candidate.name})
        own |= {f"{key}_by_fold": values for key, values in candidate.chosen_by_fold.items()}
        metrics = candidate.metrics.as_dict() | {"seconds": candidate.seconds}
        if len(candidate.members) > 1:
            metrics |= {f"weight_{name}": weight for name, weight in candidate.weights.items()}
        if candidate.oob_error is not None:
            metrics["oob_error"] = candidate.oob_error
        run.log(child, params=shared | {"model": candidate.name} | own, metrics=metrics)
        run.close(child)
    counts = {
        "proportional_chance": proportional_chance(labels.y, labels.weights),
        "variables_usable": len(outcome.problem.sample.table.variables),
        "variables_selected": len(model.variables),
        "variables_set_aside": len(outcome.problem.set_aside),
    }
    if outcome.campaign:
        counts |= {"profit": outcome.campaign.profit, "contact_above": outcome.campaign.cutoff}
    phis = [selection.phi for selection in outcome.selections]
    run.log(
        params=shared | {"model": model.kind, "phi_by_fold": phis},
        metrics=outcome.chosen.metrics.as_dict() | counts,
    )


def _flat(params: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in params.items():
        if isinstance(value, Mapping) and key != "blocks":  # Users name those, and few names are valid keys.
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
