"""What becomes of a registered version: `brs train` promotes only the first, and retraining has a gate."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient

from brs.files import atomic_path, private_folder
from brs.report.artifacts import REPORT
from brs.retraining.changes import settings_digest
from brs.retraining.verdict import Verdict
from brs.tasks.announcing import announce
from brs.tasks.champions import FORMER, MAX_TAG, crown, mirror_champion, record_decision
from brs.tasks.publishing import RECORD, Result, report_path
from brs.tasks.registry import Registered, champion_number
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked
from brs.training.plan import Plan


def crown_if_first(run: Tracked, result: Result, folder: Path | None) -> Result:
    name, version = result.registered.name, result.registered.version
    crown(run.client, name, version, instead_of=None)
    registered = Registered(name, version, champion_number(run.client, name))
    return replace(result, registered=registered, folder=folder)


def decide(run: Tracked, plan: Plan, result: Result, verdict: Verdict) -> Result:
    def work() -> Result:
        name, version, reason = result.registered.name, result.registered.version, verdict.reason
        promoted = verdict.deserves and crown(run.client, name, version, instead_of=verdict.champion)
        if verdict.deserves and not promoted:
            reason = "The champion was changed while this run compared it, and that choice stands."
        decision = "promoted" if promoted else "kept"
        tags = {"reason": reason[:MAX_TAG], "decision": decision}
        run.log(tags=tags)
        for key, value in tags.items():  # From here on, the same data and settings count as unchanged.
            run.client.set_model_version_tag(name, str(version), key, value)
        return _settle(run.client, plan, replace(result, decision=decision, reason=reason))

    return run_step([run], "decide", "Promote or keep", work)


def unchanged(client: MlflowClient, plan: Plan) -> dict[str, Result]:
    """The targets whose data and settings have been judged before, whatever became of that version since."""

    def earlier(target: str) -> Result | None:
        name = plan.destinations[target].name
        same = f"tags.data_digest = '{plan.data_digest}' and tags.settings_digest = '{settings_digest(plan)}'"
        versions = client.search_model_versions(f"name = '{name}' and {same}")
        current = champion_number(client, name)
        judged = [v for v in versions if {"decision", FORMER} & v.tags.keys() or int(v.version) == current]
        if not judged:
            return None
        version = max(judged, key=lambda v: (int(v.version) == current, int(v.version)))
        run_id = str(version.run_id)
        with private_folder() as folder:
            facts = json.loads(Path(client.download_artifacts(run_id, RECORD, str(folder))).read_text())
            if not report_path(run_id).exists():
                with atomic_path(report_path(run_id)) as scratch:
                    shutil.copyfile(client.download_artifacts(run_id, REPORT, str(folder)), scratch)
        reason = f"The data and settings are those of version {version.version}."
        registered = Registered(name, int(version.version), current)
        return _settle(
            client, plan, Result(facts, registered, None, report_path(run_id), None, "unchanged", reason)
        )

    def work() -> dict[str, Result]:
        return {target: result for target in plan.roles.targets if (result := earlier(target))}

    return run_step([], "changes", "Look for changes", work)


def _settle(client: MlflowClient, plan: Plan, result: Result) -> Result:
    """Record and announce a decision, and bring the job's model folder in line with the champion."""
    assert result.decision and result.reason
    name, folder = result.registered.name, plan.destinations[result.facts["target"]].folder
    registered = replace(result.registered, champion=champion_number(client, name))
    record_decision(client, name, result.decision, result.reason)
    details = {"model": name, "version": registered.version, "champion": registered.champion}
    announce(
        plan.experiment,
        f"retrain.{result.decision}",
        result.reason,
        details | {"run_id": result.facts["run_id"]},
    )
    if folder:
        mirror_champion(client, name, folder)
    return replace(result, registered=registered, folder=folder if registered.champion else None)
