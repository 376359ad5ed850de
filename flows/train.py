"""Training: from a raw table to a registered model per target."""

from prefect import flow

from brs import threads
from brs.job import Job
from brs.sources.opening import open_table
from brs.tasks import training
from brs.tasks.publishing import Published, publish
from brs.tasks.tracking import parent_runs
from brs.training.plan import plan_job


@flow(name="train", persist_result=False)
def train(job: Job) -> list[Published]:
    """Ingest, binarize, select variables by random sets, fit the final models, evaluate and register."""
    published = []
    with (
        threads.budget(job.threads),
        open_table(job) as table,
        parent_runs(plan := plan_job(job, table)) as runs,
    ):
        read = training.ingest(runs, plan)
        binned = training.binarize(runs, plan, read)
        for run, target in zip(runs, read.ingested.targets, strict=True):
            problem = training.prepare(run, plan, read, binned, target)
            selections = training.select(run, problem)
            fitted = [training.fit(run, problem, selections, name) for name in plan.members]
            outcome = training.evaluate(run, plan, problem, selections, fitted)
            published.append(publish(run, plan, outcome, read.digest, read.ingested.notices + binned.notices))
    return published
