"""What makes a function a step: a plainly named Prefect task that is announced and timed."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from brs.errors import hiding_cells
from brs.tasks.tracking import Tracked

Result = TypeVar("Result")

progress = logging.getLogger("brs.progress")


def run_step(runs: Sequence[Tracked], key: str, title: str, work: Callable[[], Result]) -> Result:
    """Run `work` as a task, and add its time to each of `runs` under `key`.

    The inputs stay inside the closure: as arguments, Prefect would walk and hash whole tables.
    """
    label = f"{title}: {runs[0].target}" if len(runs) == 1 and runs[0].one_of_several else title

    @task(name=title, task_run_name=lambda: label, cache_policy=NO_CACHE, persist_result=False)
    def timed() -> Result:
        progress.info(label, extra={"seconds": None})
        started = time.perf_counter()
        with hiding_cells():
            result = work()
        seconds = time.perf_counter() - started
        for run in runs:
            run.seconds[key] = seconds
        progress.info(label, extra={"seconds": seconds})
        return result

    return timed()
