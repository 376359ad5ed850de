"""The child of `brs up` that starts each due run in a process of its own."""

import asyncio
import sys
from pathlib import Path

from prefect.runner import Runner
from pydantic import TypeAdapter

from brs.deployments.definitions import deployments_of
from brs.deployments.housekeeping import take_over
from brs.deployments.served import served_deployments
from brs.job import Job

POLL_SECONDS = 2
MAX_RUNS = 4


async def serve(handover: Path) -> None:
    """`handover` holds the jobs. Removing it tells the parent that they are being served."""
    jobs = TypeAdapter(list[Job]).validate_json(handover.read_bytes())
    existing = {(flow, served.name): served for flow, served in served_deployments()}
    deployments = await asyncio.to_thread(
        lambda: [own for job in jobs for own in deployments_of(job, existing)]
    )
    # Schedules stay on while brs is down, so that a run which falls due meanwhile is made up for.
    runner = Runner(
        "brs", POLL_SECONDS, prefetch_seconds=POLL_SECONDS, limit=MAX_RUNS, pause_on_shutdown=False
    )
    take_over([await runner.aadd_deployment(own) for own in deployments], [str(job.name) for job in jobs])
    handover.unlink()
    await runner.start()


if __name__ == "__main__":
    asyncio.run(serve(Path(sys.argv[1])))
