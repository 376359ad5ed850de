"""Batch scoring with a job's champions, logged to MLflow and announced in Prefect."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from mlflow import MlflowClient

from brs.batch import refuse_emptied, score_batch
from brs.errors import InputError
from brs.job import Batch, ScoringJob
from brs.report.wording import without_cells
from brs.scoring import Scoring
from brs.tasks.announcing import announce
from brs.tasks.deliveries import Delivery, deliveries
from brs.tasks.secrets import prefect_secret
from brs.tasks.step import run_step
from brs.tasks.tracking import log_drift, scoring_run


@dataclass(frozen=True)
class Delivered:
    name: str
    version: int
    n_rows: int
    notices: list[str]
    drifted: bool

    @property
    def headline(self) -> str:
        return " ".join([f"{self.name} version {self.version} scored {self.n_rows:,} rows.", *self.notices])


def score_all(client: MlflowClient, job: ScoringJob) -> list[Delivered]:
    """One destination's refusal does not hold up the others."""
    delivered, refusals = [], []
    for delivery in deliveries(client, job):
        try:
            delivered += _score(client, job, delivery)
        except InputError as error:
            refusals.append(f"{error} The earlier scores of {', '.join(delivery.names)} are kept.")
            for name in delivery.names:
                announce(job.name, "score.refused", refusals[-1], {"model": name} | _places(delivery.batch))
    if refusals:
        raise InputError(" ".join(refusals))
    return delivered


def _score(client: MlflowClient, job: ScoringJob, delivery: Delivery) -> list[Delivered]:
    def work() -> list[Delivered]:
        models, versions = delivery.champions(client)
        champions = list(zip(delivery.names, versions, strict=True))
        with ExitStack() as stack:
            runs = [
                stack.enter_context(scoring_run(client, job.experiment or job.name, *c)) for c in champions
            ]

            def approve(scorings: Sequence[Scoring]) -> None:
                for run, scoring in zip(runs, scorings, strict=True):
                    run.log(metrics={"rows": scoring.n_rows})
                    if drift := scoring.drift():
                        log_drift(run, drift)
                refuse_emptied(scorings)

            scorings = score_batch(models, delivery.batch, prefect_secret, approve)
        delivered = [
            _delivered(*champion, scoring) for champion, scoring in zip(champions, scorings, strict=True)
        ]
        for batch in delivered:
            details = {
                "model": batch.name,
                "version": batch.version,
                "rows": batch.n_rows,
                "drifted": batch.drifted,
            }
            announce(job.name, "score.written", batch.headline, details | _places(delivery.batch))
        return delivered

    return run_step([], "score", f"Score with {', '.join(delivery.names)}", work)


def _delivered(name: str, version: int, scoring: Scoring) -> Delivered:
    notices, drift = list(map(without_cells, scoring.notices())), scoring.drift()
    return Delivered(name, version, scoring.n_rows, notices, bool(drift and drift.notice))


def _places(batch: Batch) -> dict[str, object]:
    return {"input": ", ".join(batch.data), "output": " ".join(filter(None, [batch.out, batch.table]))}
