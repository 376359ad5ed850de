"""The last task of a run: save the model, log everything, and register it."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prefect.artifacts import create_markdown_artifact

from brs.files import atomic_path
from brs.home import home_folder
from brs.report import markdown
from brs.report.artifacts import write_artifacts
from brs.report.summary import Summary, summarise
from brs.store.folder import save_model
from brs.tasks.pyfunc import save_pyfunc
from brs.tasks.registry import Registered, register
from brs.tasks.step import run_step
from brs.tasks.store import exclusive
from brs.tasks.tracking import Tracked, log_models
from brs.training.outcome import Outcome
from brs.training.plan import Plan


@dataclass(frozen=True)
class Published:
    summary: Summary
    run_id: str
    registered: Registered
    folder: Path | None
    report: Path


def publish(run: Tracked, plan: Plan, outcome: Outcome, digest: str, notices: Sequence[str]) -> Published:
    def work() -> Published:
        destination = plan.destinations[run.target]
        if destination.folder:  # First, so that the model outlives any trouble with MLflow.
            with exclusive():  # Two saves at once would remove each other's parts.
                save_model(outcome.model, destination.folder)
        summary = summarise(outcome, notices)
        text, report = markdown.render(summary), home_folder("reports") / f"{run.run_id}.md"
        with atomic_path(report) as scratch:
            scratch.write_text(text, encoding="utf-8")
        log_models(run, plan, outcome, digest)
        with tempfile.TemporaryDirectory() as folder:
            write_artifacts(outcome, summary, Path(folder))
            save_pyfunc(outcome.model, Path(folder, "model"))
            run.client.log_artifacts(run.run_id, folder)
        create_markdown_artifact(text, description=f"MLflow run {run.run_id}")
        registered = register(run.client, destination.name, run.run_id, outcome.model)
        run.name_after(registered.version)
        return Published(summary, run.run_id, registered, destination.folder, report)

    published = run_step([run], "publish", "Log to MLflow", work)
    times = {f"seconds_{step}": seconds for step, seconds in run.seconds.items()}
    run.log(metrics=times | {"seconds": sum(times.values())})
    run.close(run.run_id)
    return published
