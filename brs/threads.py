"""One thread budget for all parallel work.

Work is cut into units that each run on one thread, with BLAS and XGBoost held to that thread. The cut
never depends on the budget, so neither do the results, and a busy machine is not oversubscribed.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

Spread = Callable[
    [Callable[[Any], Any], Iterable[Any]], Iterator[Any]
]  # `stream_map`, or a cluster's like it.

_size: ContextVar[int] = ContextVar("brs_threads", default=1)
_in_worker: ContextVar[bool] = ContextVar("brs_in_worker", default=False)


class _SingleThreadedBlas:
    """Holds BLAS to one thread while any budget is open. The setting is process-wide, hence the count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


_blas = _SingleThreadedBlas()


@cache
def _controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


@cache
def _pool(size: int) -> ThreadPoolExecutor:
    def mark_worker() -> None:
        _size.set(size)
        _in_worker.set(True)

    return ThreadPoolExecutor(size, "brs", mark_worker)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@contextmanager
def budget(n_jobs: int | None) -> Iterator[None]:
    """Let the enclosed code use `n_jobs` threads: None or -1 for every core, -2 for all but one.

    Inside a unit of work the enclosing budget stays in force.
    """
    if n_jobs is None or n_jobs < 0:
        n_jobs = joblib.cpu_count() + 1 + (n_jobs or -1)
    token = _size.set(_size.get() if _in_worker.get() else max(n_jobs, 1))
    try:
        with _blas:
            yield
    finally:
        _size.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to every item within the budget. Calls may nest."""
    units = list(items)
    if _size.get() == 1 or len(units) == 1:
        return [function(unit) for unit in units]
    # Work that is taken back stays in the pool's queue for a while, and must not keep its inputs alive there.
    calls = {i: partial(function, unit) for i, unit in enumerate(units)}
    futures = [_pool(_size.get()).submit(lambda i: calls.pop(i)(), i) for i in range(len(units))]
    try:
        # A worker takes back what nobody has started, so it only ever waits for work that is running.
        taken = {i: calls.pop(i)() for i, f in enumerate(futures) if _in_worker.get() and f.cancel()}
        return [taken[i] if i in taken else future.result() for i, future in enumerate(futures)]
    finally:
        for future in futures:
            future.cancel()
        calls.clear()


def stream_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `parallel_map` for a stream: results come in order, and few items are held at a time."""
    if _size.get() == 1 or _in_worker.get():
        yield from map(function, items)
        return
    yield from in_order(
        (_pool(_size.get()).submit(function, item) for item in items), min(_size.get(), 8) + 1
    )


def in_order(futures: Iterable[Any], room: int) -> Iterator[Any]:
    """The results of futures that start as they are drawn, with at most `room` under way."""
    pending: deque[Any] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) >= room:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive units of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
