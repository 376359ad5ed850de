"""Training: from a raw table to a registered model per target."""

from collections.abc import Mapping, Sequence

from mlflow import MlflowClient
from prefect import flow

from brs.job import Job
from brs.tasks import deciding, publishing, training
from brs.tasks.champions import Incumbent
from brs.tasks.comparing import compare
from brs.tasks.publishing import Result
from brs.tasks.session import planned, session
from brs.tasks.tracking import parent_runs
from brs.tasks.workers import workers_for
from brs.training.plan import Plan


@flow(name="train", persist_result=False)
def train(job: Job) -> list[Result]:
    """Ingest, binarize, select variables by random sets, fit the final models, evaluate and register."""
    with session(job) as client, planned(job) as plan:
        return train_targets(client, plan, plan.roles.targets)


def train_targets(
    client: MlflowClient,
    plan: Plan,
    targets: Sequence[str],
    incumbents: Mapping[str, Incumbent] | None = None,
) -> list[Result]:
    """Train and register a model per target. With `incumbents`, the gate decides whether it replaces one."""
    results, gated = [], incumbents is not None
    with parent_runs(client, plan, targets) as runs, workers_for(plan.job.cluster) as workers:
        read = training.ingest(runs, plan, workers)
        binned = training.binarize(runs, plan, read, workers)
        problems = (training.prepare(run, plan, read, binned) for run in runs)
        for run, problem in zip(runs, workers.begin(binned, problems, plan.members), strict=True):
            selections = training.select(run, problem, workers)
            fitted = [training.fit(run, problem, selections, name, workers) for name in plan.members]
            outcome = training.evaluate(run, plan, problem, selections, fitted)
            with publishing.rescuing(run, outcome.model):
                folder = None if gated else publishing.save(run, plan, outcome.model)
                judgement = compare(run, plan, outcome, gated=gated)
                if gated:
                    plan.table.refuse_changes()  # A file that has grown since was still being written.
                notices = (*plan.table.notices(), *read.notices, *binned.notices)
                result = publishing.publish(run, plan, outcome, judgement, notices)
            results.append(
                deciding.decide(run, plan, result, judgement.verdict, incumbents[run.target])
                if incumbents
                else deciding.crown_if_first(run, result, folder)
            )
            run.finish()
    return results
