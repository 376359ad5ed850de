"""Saving a trained model, logging everything about it, and registering it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from prefect.artifacts import create_markdown_artifact

from brs.errors import InputError
from brs.files import atomic_path, private_folder
from brs.home import home_folder
from brs.model import Model
from brs.report import markdown
from brs.report.artifacts import REPORT, write_artifacts
from brs.report.page import with_version
from brs.report.summary import Origin, Summary, summarise
from brs.report.wording import without_cells
from brs.retraining.changes import settings_digest
from brs.retraining.gate import Verdict
from brs.retraining.measuring import Judgement
from brs.store.folder import save_model
from brs.tables.source import require_columns
from brs.tasks.champions import is_mirror
from brs.tasks.comparing import save_for_the_gate
from brs.tasks.locks import lock
from brs.tasks.pyfunc import save_pyfunc
from brs.tasks.registry import Registered, register
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked, log_models
from brs.training.outcome import Outcome
from brs.training.plan import Plan

RECORD = "summary.json"
UNDECIDED = {"code": "interrupted", "reason": "Its run has not come to a decision."}


@dataclass(frozen=True)
class Result:
    """What a flow has to say about one target."""

    facts: dict[str, Any]  # As logged in `RECORD`.
    registered: Registered
    folder: Path | None
    report: Path
    summary: Summary | None  # None where nothing was trained.
    decision: str | None = None
    verdict: Verdict | None = None

    @property
    def headline(self) -> str:
        """The decision in one line, or "" if there was none."""
        return f"{self.registered.name}: {self.decision}. {self.verdict.reason}" if self.verdict else ""

    def record(self) -> dict[str, Any]:
        registered = self.registered
        decided = {"decision": self.decision, **asdict(self.verdict)} if self.verdict else {}
        return (
            self.facts
            | decided
            | {
                "name": registered.name,
                "version": registered.version,
                "champion": registered.version == registered.champion,
                "out": self.folder and str(self.folder),
                "report": str(self.report),
            }
        )


def save(run: Tracked, plan: Plan, model: Model) -> Path | None:
    """Save in the job's folder, unless retraining keeps the champion there."""
    name, folder = plan.destinations[run.target].name, plan.destinations[run.target].folder
    if folder is None or is_mirror(run.client, name, folder):
        return None
    with lock("folder", str(folder)):  # Two saves at once would remove each other's parts.
        save_model(model, folder)
    return folder


@contextmanager
def rescuing(run: Tracked, model: Model) -> Iterator[None]:
    """If MLflow fails in the block, the model that took so long to train is still there to be used."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        with suppress(Exception):  # A full disk stops this too, and the first error is the one to report.
            folder = home_folder("unregistered") / run.run_id
            save_model(model, folder)
            error.add_note(f"The champion is unchanged. The new model is in {folder}.")
        raise


def publish(
    run: Tracked, plan: Plan, outcome: Outcome, judgement: Judgement, notices: Sequence[str]
) -> Result:
    """The version is registered last, so that every version has all its files."""

    def work() -> Result:
        name = plan.destinations[run.target].name
        summary = summarise(outcome, notices, judgement, _origin(plan, name))
        facts = _facts(run, summary)
        with private_folder() as folder:
            write_artifacts(outcome, summary, folder)
            page = (folder / REPORT).read_text(encoding="utf-8")
            (folder / RECORD).write_text(
                json.dumps(facts | {"notices": [without_cells(own) for own in summary.notices]}, indent=1)
            )
            save_for_the_gate(outcome, folder)
            save_pyfunc(outcome.model, folder / "model")
            log_models(run, plan, outcome)
            run.client.log_artifacts(run.run_id, str(folder))
        create_markdown_artifact(markdown.render(summary), description=f"MLflow run {run.run_id}")
        digests = {"data_digest": plan.data_digest, "settings_digest": settings_digest(plan)}
        version = register(run.client, name, plan.experiment, run.run_id, outcome.model, digests | UNDECIDED)
        run.name_after(version)
        report, page = report_path(name, version), with_version(page, version)
        with atomic_path(report) as scratch:
            scratch.write_text(page, encoding="utf-8")
        run.client.log_text(run.run_id, page, REPORT)
        return Result(facts, Registered(name, version, judgement.facts.champion), None, report, summary)

    return run_step([run], "publish", "Log to MLflow", work)


def report_path(name: str, version: int | str) -> Path:
    return home_folder("reports") / f"{name}-v{version}{Path(REPORT).suffix}"


def _origin(plan: Plan, name: str) -> Origin:
    others = len(plan.table.parts) - 1
    table = plan.table.name + (f" and {others:,} more files" if others else "")
    return Origin(name, table, date.today(), tuple(require_columns(plan.job.drop, plan.table, "to drop")))


def _facts(run: Tracked, summary: Summary) -> dict[str, Any]:
    return {
        "target": summary.target,
        "positive": summary.positive,
        "run_id": run.run_id,
        "saved": summary.saved,
        "auc": summary.auc,
        "models": {row.name: row.metrics.auc for row in summary.models},
        "significance": summary.significance,
        "selected": summary.columns,
        "set_aside": summary.set_aside,
        "notices": summary.notices,
    }
