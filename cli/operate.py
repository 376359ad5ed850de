"""`brs up`, `brs trigger` and `brs status`."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from brs.cli.console import err, print_json, say
from brs.cli.options import ReadingFlags, TrainingFlags, given
from brs.cli.ui import show_links
from brs.errors import InputError, RunFailed

if TYPE_CHECKING:
    from brs.deployments.status import Status


def up(*jobs: Path, port: int | None = None, prefect_port: int | None = None) -> None:
    """Serve jobs until Ctrl-C: their schedules, their triggers, and the MLflow and Prefect interfaces.

    Parameters
    ----------
    jobs
        One or more JOB.toml files.
    port
        MLflow's port. By default 5000 if it is free. With 0, any free one.
    prefect_port
        Prefect's port. By default 4200 if it is free. With 0, any free one.
    """
    from brs.deployments.status import read_status
    from brs.deployments.up import serving
    from brs.job import make_job

    if not jobs:
        raise InputError("Name the job files to serve: brs up JOB.toml")
    loaded = [make_job({}, file) for file in jobs]
    say("Starting the servers...", "dim", err)
    with suppress(KeyboardInterrupt), serving(loaded, port, prefect_port) as running:
        show_links(running.interfaces)
        for row in read_status():
            if row.job in running.names:
                _show(row)
        say(f"Serving {', '.join(running.names)}. Press Ctrl-C to stop.", "bold")
        for run in running.watch():
            say(f"{datetime.now():%Y-%m-%d %X}  {run.flow}/{run.job}: {run.state}. {run.message}".strip())


def trigger(
    job: Annotated[str, Parameter(name="NAME")],
    /,
    *data: str,
    score: bool = False,
    event: bool = False,
    wait: bool = False,
    training: TrainingFlags | None = None,
    reading: ReadingFlags | None = None,
) -> None:
    """Start a run of a served job. Other flags override its settings for this run.

    Parameters
    ----------
    job
        The job's name.
    data
        A table to read in place of the job's own.
    score
        Run the job's batch scoring, not its retraining.
    event
        Only send the job's "new data" event, which starts its retraining.
    wait
        Wait for the run to end, and fail if it does.
    """
    from brs.deployments.prefect_server import use_running_server
    from brs.deployments.run import quiet_prefect

    overrides = given({"data": list(data) or None, "training": training, "reading": reading})
    if event and (overrides or score or wait):
        raise InputError("--event takes no other flags and no table.")
    if not use_running_server():
        raise InputError(
            "No job is being served. Start `brs up JOB.toml`, or run `brs retrain JOB.toml` once."
        )
    quiet_prefect()
    from brs.deployments import served

    if event:
        served.announce_new_data(job)
        say(f"Sent the new-data event for {job}.")
        return
    run = served.start_run("score" if score else "retrain", job, overrides)
    say(f"Queued the run {run.name} ({run.id}).")
    if wait:
        state = served.wait_for(run.id).state
        if not state or not state.is_completed():
            raise RunFailed(f"The run ended as {state and state.name}: {state and state.message}")
        say(f"The run is complete.\n{state.message}")


def status(*, json: bool = False) -> None:
    """Show each job's champion, last decision and next run.

    Parameters
    ----------
    json
        Print one JSON list.
    """
    from brs.deployments.status import read_status
    from brs.home import home

    rows = read_status()
    if json:
        print_json(
            [
                {k: v.isoformat() if isinstance(v, datetime) else v for k, v in asdict(row).items()}
                for row in rows
            ]
        )
        return
    for row in rows:
        _show(row)
    if not rows:
        say(f"Nothing is registered or served in {home()}.")


def _show(row: "Status") -> None:
    def when(moment: datetime | None) -> str:
        return f"{moment:%a %Y-%m-%d %H:%M %Z}" if moment else "no schedule"

    auc = "" if row.auc is None else f", validated AUC {row.auc:.4f}"
    say(row.name or row.job, "bold")
    say(f"  champion       {'none' if row.champion is None else f'version {row.champion}{auc}'}")
    say(
        f"  last decision  {f'{row.decision}, {when(row.decided)}. {row.reason}' if row.decision else 'none'}"
    )
    retraining = "paused" if "retrain" in row.paused else when(row.next_retraining)
    say(f"  next run       {retraining if row.served else 'none: not served by `brs up`'}")
    if row.next_scoring or "score" in row.paused:
        say(f"  next scoring   {'paused' if 'score' in row.paused else when(row.next_scoring)}")
    if row.failure:
        say(f"  failed         {row.failure}", "red")
