"""The steps of `brs train` without its servers, for the benchmarks that look inside a run."""

from pathlib import Path

from brs.job import make_job
from brs.sources.opening import open_table
from brs.training.fitting import fit_folds, select_variables
from brs.training.ingest import ingest
from brs.training.outcome import Outcome, conclude
from brs.training.plan import plan_job
from brs.training.problem import binarize, pose


def train(path: Path, **flags: object) -> Outcome:
    job = make_job(flags | {"data": str(path)})
    with open_table(job) as table:
        plan = plan_job(job, table)
        read = ingest(plan.table, plan.roles, {})
    binned = binarize(read, plan.settings, plan.calendar, guard=True)
    problem = pose(read, binned, read.targets[0], plan.settings, job.seed, guard=True)
    selections = select_variables(problem)
    fitted = [fit_folds(problem, selections, name) for name in plan.members]
    return conclude(problem, selections, fitted, plan.models, plan.stakes)
