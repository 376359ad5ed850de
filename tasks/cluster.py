"""A run's heavy work as Prefect tasks on Dask workers."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import WorkerPlugin, get_worker
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.futures import PrefectFuture
from prefect_dask import DaskTaskRunner

import brs
from brs import threads
from brs.arrays import Index
from brs.binning.table import Binned, CodedTable
from brs.errors import InputError, hiding_cells
from brs.models.catalog import TITLES
from brs.selection.select import Selection
from brs.tables.labels import UNLABELLED
from brs.tables.source import Block, Source, require_columns
from brs.tasks.workers import Workers
from brs.training import fitting
from brs.training.ingest import Piece, Roles, read_pieces
from brs.training.plan import Plan
from brs.training.problem import Problem

WAIT_SECONDS = 120  # For the first worker.
PIECE_BYTES = 256 << 20  # A message of 4 GiB cannot be sent.


class Shared(WorkerPlugin):
    """A value that every worker gets once, including one that joins later or replaces a dead one.

    Scattered data would be lost with its last holder, and Dask drops the spare copies.
    """

    def __init__(self, value: Any) -> None:
        self.name, self.value = f"brs-{uuid4().hex}", value


class PiecedTable:
    """A coded table whose codes travel as `Shared` pieces, and are joined once on each worker."""

    _joining = threading.Lock()

    def __init__(self, table: CodedTable, pieces: list[str]) -> None:
        self._table, self._shape, self._pieces = (
            replace(table, codes=table.codes[:0].copy()),
            table.codes.shape,
            pieces,
        )

    def joined(self) -> CodedTable:
        with self._joining:
            if self._pieces:
                codes, start = np.empty(self._shape, np.uint16), 0
                for plugin in map(_plugin, self._pieces):
                    codes.reshape(-1)[start : start + len(plugin.value)] = plugin.value
                    start, plugin.value = start + len(plugin.value), None
                self._table, self._pieces = replace(self._table, codes=codes), []
        return self._table


class Cluster(Workers):
    def __init__(self, runner: DaskTaskRunner, stack: ExitStack) -> None:
        self._runner, self._stack = runner, stack
        # A task is sent with its context, which inside a step would hold that step and all its data.
        self._flow_context = copy_context()
        self._selections: dict[str, list[PrefectFuture[Any]]] = {}
        self._fits: dict[tuple[str, str], list[PrefectFuture[Any]]] = {}

    def read(self, plan: Plan) -> Iterator[Piece]:
        """By part, where the workers see the same files and no labels file has to be lined up with them."""
        table = plan.table
        if len(table.parts) == 1 or plan.roles.outside or not self._see(table.paths):
            yield from super().read(plan)
            return
        units = (partial(_read, _Part(part, table.name), plan.roles) for part in table.parts)
        for pieces in self._in_order("Read a part", units):
            yield from pieces
        table.refuse_changes()

    def spread(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        return self._in_order("Bin some columns", (partial(function, item) for item in items))

    def begin(self, binned: Binned, problems: Iterable[Problem], members: list[str]) -> Iterable[Problem]:
        """Submit every target's folds and models at once."""
        codes = binned.table.codes.reshape(-1)
        pieces = [
            self._share(codes[part]) for part in threads.slices(len(codes), PIECE_BYTES // codes.itemsize)
        ]
        table, problems = self._share(PiecedTable(binned.table, pieces)), list(problems)
        position = {variable.name: i for i, variable in enumerate(binned.table.variables)}
        for problem in problems:
            own, target = problem.sample.table, problem.target.name
            variables = np.array([position[variable.name] for variable in own.variables])
            hollow = replace(problem, sample=problem.sample.take(variables[:0]))
            where = (table, self._share((hollow, variables)))
            folds = range(len(problem.folds))
            self._selections[target] = selections = [
                self._submit("Select in a fold", partial(_select, *where, i), f": {target} {i + 1}")
                for i in folds
            ]
            for name in members:
                self._fits[target, name] = [
                    self._submit(
                        f"{TITLES[name]} in a fold",
                        partial(_fit, *where, i, name),
                        f": {target} {i + 1}",
                        selections[i],
                    )
                    for i in folds
                ]
        return problems

    def select(self, problem: Problem) -> tuple[Selection, ...]:
        return tuple(future.result() for future in self._selections.pop(problem.target.name))

    def fit(self, problem: Problem, selections: tuple[Selection, ...], name: str) -> fitting.Fitted:
        fits, seconds = zip(
            *(future.result() for future in self._fits.pop((problem.target.name, name))), strict=True
        )
        return fitting.join_folds(problem, name, fits, sum(seconds))

    def _see(self, paths: list[Path]) -> bool:
        sizes = _sizes(paths)
        return all(own == sizes for own in self._runner.client.run(_sizes, paths).values())

    def _share(self, value: Any) -> str:
        shared, client = Shared(value), self._runner.client
        client.register_plugin(shared)

        @self._stack.callback
        def forget() -> None:
            with suppress(OSError):
                client.unregister_worker_plugin(shared.name)

        return shared.name

    def _submit(
        self, title: str, work: Callable[..., Any], label: str = "", *needs: Any
    ) -> PrefectFuture[Any]:
        # Prefect walks a task's arguments, but does not look inside a partial.
        unit = task(
            name=title, task_run_name=lambda: title + label, cache_policy=NO_CACHE, persist_result=False
        )(_work)
        return self._flow_context.run(self._runner.submit, unit, {"work": work, "needs": list(needs)})

    def _in_order(self, title: str, units: Iterable[Callable[[], Any]]) -> Iterator[Any]:
        """Only a few units are under way at a time, since each carries its data."""
        room = 2 * max(sum(self._runner.client.nthreads().values()), 1)
        futures = (self._submit(title, unit, f" {number}") for number, unit in enumerate(units, 1))
        return threads.in_order(futures, room)


@contextmanager
def connect_cluster(cluster: int | str) -> Iterator[Cluster]:
    if isinstance(cluster, str):
        runner = DaskTaskRunner(address=cluster, client_kwargs={"timeout": 10})
    else:
        local = {
            "n_workers": cluster,
            "threads_per_worker": 1,
            "host": "127.0.0.1",
            "security": True,  # Throwaway certificates: an open scheduler runs any local user's code.
            "dashboard_address": "127.0.0.1:0",
            "scheduler_kwargs": {"dashboard": False},
            "memory_limit": 0,
            "silence_logs": logging.CRITICAL,
        }
        runner = DaskTaskRunner(cluster_kwargs=local)
    with runner, ExitStack() as stack:
        try:
            runner.client.wait_for_workers(1, WAIT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot use the Dask cluster {cluster}: {error}") from None
        versions = set(runner.client.run(_version).values())
        if versions != {brs.__version__}:
            raise InputError(f"The Dask workers need brs {brs.__version__}, and have {', '.join(versions)}.")
        yield Cluster(runner, stack)


class _Part:
    """One part as a table whose columns have the first part's names."""

    def __init__(self, part: Source, first: str) -> None:
        self._part, self._first, self.name, self.columns = part, first, part.name, part.columns

    def blocks(self, columns: Any) -> Iterator[Block]:
        return self._part.blocks(require_columns(columns, self._part, f"{self._first} has it"))


# What follows runs on the workers.


def _work(work: Callable[..., Any], needs: list[Any]) -> Any:
    with threads.budget(1), hiding_cells():
        return work(*needs)


def _version() -> str:
    return brs.__version__


def _sizes(paths: list[Path]) -> list[int | None]:
    return [path.stat().st_size if path.is_file() else None for path in paths]


def _read(part: Source, roles: Roles) -> list[Piece]:
    return list(read_pieces(part, roles))


def _plugin(name: str) -> Shared:
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, Shared)
    return plugin


def _problem(table_name: str, problem_name: str) -> Problem:
    table: CodedTable = _plugin(table_name).value.joined()
    hollow: Problem
    variables: Index
    hollow, variables = _plugin(problem_name).value
    rows = np.flatnonzero(hollow.target.y != UNLABELLED)
    if len(rows) < table.n_rows or len(variables) < len(table.variables):
        table = table.take(variables, rows)
    return replace(hollow, sample=replace(hollow.sample, table=table))


def _select(table: str, problem: str, fold: int) -> Selection:
    whole = _problem(table, problem)
    return fitting.select_fold(whole, whole.folds[fold])


def _fit(
    table: str, problem: str, fold: int, name: str, selection: Selection
) -> tuple[fitting.FoldFit, float]:
    whole, started = _problem(table, problem), time.perf_counter()
    return fitting.fit_fold(whole, whole.folds[fold], selection, name), time.perf_counter() - started
