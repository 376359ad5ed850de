"""Where a run's heavy work is done: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from brs.binning.table import Binned
from brs.errors import InputError
from brs.selection.select import Selection
from brs.threads import stream_map
from brs.training import fitting
from brs.training.ingest import Piece, read_pieces
from brs.training.plan import Plan
from brs.training.problem import Problem


class Workers:
    """This machine's threads. A cluster overrides every method, and gives the same results."""

    def read(self, plan: Plan) -> Iterator[Piece]:
        return read_pieces(plan.table, plan.roles)

    def spread(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return stream_map(function, items)

    def begin(self, binned: Binned, problems: Iterable[Problem], members: list[str]) -> Iterable[Problem]:
        """Here nothing starts early, so that only one target's rows are held at a time."""
        return problems

    def select(self, problem: Problem) -> tuple[Selection, ...]:
        return fitting.select_variables(problem)

    def fit(self, problem: Problem, selections: tuple[Selection, ...], name: str) -> fitting.Fitted:
        return fitting.fit_folds(problem, selections, name)


@contextmanager
def workers_for(cluster: int | str | None) -> Iterator[Workers]:
    if cluster is None:
        yield Workers()
        return
    if not find_spec("prefect_dask"):
        raise InputError('`cluster` needs Dask. Install brs with its extra: pip install ".[dask]"')
    from brs.tasks.cluster import connect_cluster

    with connect_cluster(cluster) as workers:
        yield workers
