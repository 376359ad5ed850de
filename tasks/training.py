"""The library's training steps, each as a Prefect task."""

from collections.abc import Sequence
from dataclasses import replace

from brs.binning.table import Binned
from brs.errors import InputError
from brs.models.catalog import TITLES
from brs.selection.select import Selection
from brs.tables.labels import Target, affirmative_class
from brs.tasks.registry import champion_positive
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked
from brs.tasks.workers import Workers
from brs.training import outcome, problem
from brs.training.fitting import Fitted
from brs.training.ingest import Ingested, assemble
from brs.training.plan import Plan


def ingest(runs: Sequence[Tracked], plan: Plan, workers: Workers) -> Ingested:
    def work() -> Ingested:
        positives = dict.fromkeys(plan.roles.targets, plan.job.positive)
        read = assemble(workers.read(plan), plan.table.name, plan.roles, positives, plan.calendar)
        if plan.job.positive is None:
            client = runs[0].client
            kept = (champion_positive(client, plan.destinations[t.name].name, t.name) for t in read.targets)
            targets = tuple(map(Target.preferring, read.targets, kept))
            read = replace(
                read, targets=targets, notices=(*read.notices, *filter(None, map(_reversed, targets)))
            )
        several = [t.name for t in read.targets if t.classes.positive is None]
        if plan.stakes and several:
            raise InputError(f"A value and a cost apply to two classes, but {several[0]!r} has more.")
        for run in runs:
            run.log(params={"data_digest": plan.data_digest})
        return read

    return run_step(runs, "ingest", "Ingest", work)


def _reversed(target: Target) -> str | None:
    """Return a notice if the champion's class, which a new model keeps, is the 0 or no of its pair."""
    labels, positive = target.classes.labels, target.classes.positive
    if positive is None or affirmative_class(labels) in (None, positive):
        return None
    return (
        f"`score` is the chance that {target.name!r} is {labels[positive]!r}, as it is for the champion. "
        f"To score {labels[1 - positive]!r}, give that as --positive."
    )


def binarize(runs: Sequence[Tracked], plan: Plan, read: Ingested, workers: Workers) -> Binned:
    def work() -> Binned:
        return problem.binarize(read, plan.settings, guard=True, spread=workers.spread)

    return run_step(runs, "binarize", "Binarize", work)


def prepare(run: Tracked, plan: Plan, read: Ingested, binned: Binned) -> problem.Problem:
    def work() -> problem.Problem:
        target = next(target for target in read.targets if target.name == run.target)
        posed = problem.pose(read, binned, target, plan.settings, plan.job.seed, guard=True)
        if posed.timeline and not plan.job.time:
            run.log(params={"time": posed.timeline.name})
        return posed

    return run_step([run], "prepare", "Check for leaks and draw folds", work)


def select(run: Tracked, posed: problem.Problem, workers: Workers) -> tuple[Selection, ...]:
    return run_step([run], "select", "Select variables", lambda: workers.select(posed))


def fit(
    run: Tracked, posed: problem.Problem, selections: tuple[Selection, ...], name: str, workers: Workers
) -> Fitted:
    return run_step([run], name, TITLES[name], lambda: workers.fit(posed, selections, name))


def evaluate(
    run: Tracked, plan: Plan, posed: problem.Problem, selections: tuple[Selection, ...], fitted: list[Fitted]
) -> outcome.Outcome:
    return run_step(
        [run],
        "evaluate",
        "Evaluate",
        lambda: outcome.conclude(posed, selections, fitted, plan.models, plan.stakes),
    )
