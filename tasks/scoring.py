"""Batch scoring with a job's champions."""

from dataclasses import dataclass

from mlflow import MlflowClient

from brs.batch import score_batch
from brs.errors import InputError, listing
from brs.evaluation.drift import gone_empty
from brs.job import Batch, ScoringJob, slug
from brs.report.wording import without_cells
from brs.scoring import Scoring
from brs.tasks import registry
from brs.tasks.announcing import announce
from brs.tasks.champions import standings
from brs.tasks.secrets import prefect_secret
from brs.tasks.step import run_step
from brs.tasks.tracking import log_drift, scoring_run

TARGET = "{target}"


@dataclass(frozen=True)
class Delivered:
    name: str
    version: int
    n_rows: int
    notices: list[str]

    @property
    def headline(self) -> str:
        return " ".join([f"{self.name} version {self.version} scored {self.n_rows:,} rows.", *self.notices])


def _batches(client: MlflowClient, job: ScoringJob) -> dict[str, Batch]:
    """For each of the job's registered models, what it scores and where the scores go."""
    batch, experiment = job.score, job.name
    names = [standing.name for standing in standings(client) if standing.job == experiment]
    targets = {
        name: slug(client.get_registered_model(name).latest_versions[0].tags["target"]) for name in names
    }
    if job.target:  # A target that was taken out of the job keeps its model, but is not scored.
        wanted = {slug(target).casefold().replace(" ", "_") for target in job.target}
        targets = {name: own for name, own in targets.items() if own.casefold().replace(" ", "_") in wanted}
    if not targets:
        raise InputError(f"The job {experiment!r} has no model yet. Run `brs retrain` first.")
    if len(targets) > 1 and TARGET not in (batch.table or batch.out):
        raise InputError(
            f"With several targets, the scores' `{'table' if batch.table else 'out'}` needs {TARGET} in it."
        )
    return {
        name: batch.model_copy(
            update={
                "out": batch.out.replace(TARGET, own),
                "table": batch.table and batch.table.replace(TARGET, own),
            }
        )
        for name, own in targets.items()
    }


def score_all(client: MlflowClient, job: ScoringJob) -> list[Delivered]:
    """One target's refusal does not hold up the others."""
    delivered, refusals = [], []
    for name, batch in _batches(client, job).items():
        try:
            delivered.append(_score(client, job, name, batch))
        except InputError as error:
            refusals.append(f"{error} The earlier scores of {name} are kept.")
            announce(job.name, "score.refused", refusals[-1], {"model": name} | _places(batch))
    if refusals:
        raise InputError(" ".join(refusals))
    return delivered


def _places(batch: Batch) -> dict[str, object]:
    return {"input": ", ".join(batch.data), "output": " ".join(filter(None, [batch.out, batch.table]))}


def _score(client: MlflowClient, job: ScoringJob, name: str, batch: Batch) -> Delivered:
    def work() -> Delivered:
        version, experiment = registry.find_version(client, name), job.name
        details = {"model": name, "version": int(version.version)} | _places(batch)
        with scoring_run(client, experiment, name, int(version.version)) as run:

            def approve(scoring: Scoring) -> None:
                run.log(metrics={"rows": scoring.n_rows})
                if drift := scoring.drift():
                    log_drift(run, drift)
                if emptied := gone_empty(scoring.model, scoring.missing_shares(), scoring.n_rows):
                    raise InputError(
                        f"The model relies on {listing(emptied)}, which is mostly empty in this table."
                    )

            scoring = score_batch(registry.load_version(client, version), batch, prefect_secret, approve)
            notices, drift = list(map(without_cells, scoring.notices())), scoring.drift()
            details |= {"rows": scoring.n_rows, "drifted": bool(drift and drift.notice)}
            announce(
                experiment, "score.written", " ".join([f"Scored {scoring.n_rows:,} rows.", *notices]), details
            )
        return Delivered(name, int(version.version), scoring.n_rows, notices)

    return run_step([], "score", f"Score with {name}", work)
