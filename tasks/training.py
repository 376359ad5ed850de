"""The library's training steps, each as a Prefect task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from brs.binning.table import Binned
from brs.models.catalog import TITLES
from brs.selection.select import Selection
from brs.tables.labels import Target
from brs.tasks.registry import champion_positive
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked
from brs.training import fitting, outcome, problem
from brs.training import ingest as reading
from brs.training.plan import Plan


@dataclass(frozen=True)
class Read:
    ingested: reading.Ingested
    digest: str


def ingest(runs: Sequence[Tracked], plan: Plan) -> Read:
    def work() -> Read:
        read = reading.ingest(plan.table, plan.roles, dict.fromkeys(plan.roles.targets, plan.job.positive))
        if plan.job.positive is None:
            client = runs[0].client
            kept = (champion_positive(client, plan.destinations[t.name].name, t.name) for t in read.targets)
            read = replace(read, targets=tuple(map(Target.preferring, read.targets, kept)))
        return Read(read, plan.table.digest([Path(file) for file in plan.job.labels]))

    return run_step(runs, "ingest", "Ingest", work)


def binarize(runs: Sequence[Tracked], plan: Plan, read: Read) -> Binned:
    return run_step(
        runs,
        "binarize",
        "Binarize",
        lambda: problem.binarize(read.ingested, plan.settings, plan.calendar, guard=True),
    )


def prepare(run: Tracked, plan: Plan, read: Read, binned: Binned, target: Target) -> problem.Problem:
    def work() -> problem.Problem:
        return problem.pose(
            read.ingested,
            binned,
            target,
            plan.settings,
            plan.job.seed,
            guard=True,
            date_order=plan.job.date_order,
        )

    return run_step([run], "prepare", "Check for leaks and draw folds", work)


def select(run: Tracked, posed: problem.Problem) -> tuple[Selection, ...]:
    return run_step([run], "select", "Select variables", lambda: fitting.select_variables(posed))


def fit(run: Tracked, posed: problem.Problem, selections: tuple[Selection, ...], name: str) -> fitting.Fitted:
    return run_step([run], name, TITLES[name], lambda: fitting.fit_folds(posed, selections, name))


def evaluate(
    run: Tracked,
    plan: Plan,
    posed: problem.Problem,
    selections: tuple[Selection, ...],
    fitted: list[fitting.Fitted],
) -> outcome.Outcome:
    return run_step(
        [run],
        "evaluate",
        "Evaluate",
        lambda: outcome.conclude(posed, selections, fitted, plan.models, plan.stakes),
    )
