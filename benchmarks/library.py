"""The steps of `brs train` without its servers, for the benchmarks that look inside a run."""

from pathlib import Path

import pandas as pd

from brs.binning.calendar import Calendar
from brs.evaluation.profit import Stakes
from brs.job import make_job
from brs.models.catalog import COMMITTEE, check_models
from brs.settings import Settings
from brs.sources.opening import open_table
from brs.tables.frames import FrameTable
from brs.training.fitting import fit_folds, select_variables
from brs.training.ingest import Ingested, Roles, ingest
from brs.training.outcome import Outcome, conclude
from brs.training.plan import plan_job
from brs.training.problem import binarize, pose


def train(path: Path, **flags: object) -> Outcome:
    job = make_job(flags | {"data": str(path)})
    with open_table(job) as table:
        plan = plan_job(job, table)
        read = ingest(plan.table, plan.roles, {}, plan.calendar)
    return _fit(read, plan.settings, plan.models, job.seed, plan.stakes)


def train_on(frame: pd.DataFrame, target: str, *, id: str, time: str, horizon: int | None) -> Outcome:
    """Train on a DataFrame of snapshots, at default settings."""
    roles = Roles(tuple(frame.columns.drop([target, id, time])), (target,), id=id, time=time)
    return _fit(
        ingest(FrameTable(frame), roles, {}, Calendar(horizon=horizon)), Settings(), check_models(None)
    )


def _fit(
    read: Ingested, settings: Settings, models: tuple[str, ...], seed: int = 0, stakes: Stakes | None = None
) -> Outcome:
    binned = binarize(read, settings, guard=True)
    problem = pose(read, binned, read.targets[0], settings, seed, guard=True)
    selections = select_variables(problem)
    fitted = [fit_folds(problem, selections, name) for name in models if name != COMMITTEE]
    return conclude(problem, selections, fitted, models, stakes)
