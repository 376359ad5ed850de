"""What becomes of a registered version: `brs train` promotes only the first, and retraining has a gate.

A version is marked as unannounced before the alias moves, and unmarked once its event is sent.
So whatever moment a run is killed at, the next one finds the decision and announces it.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from brs.files import atomic_path, private_folder
from brs.report.artifacts import REPORT
from brs.retraining.changes import settings_digest
from brs.retraining.gate import FIRST, Verdict
from brs.tasks.announcing import announce
from brs.tasks.champions import (
    FORMER,
    MAX_TAG,
    Incumbent,
    crown,
    explain_version,
    mirror_champion,
    record_decision,
)
from brs.tasks.publishing import RECORD, Result, report_path
from brs.tasks.registry import Registered, champion_number
from brs.tasks.step import run_step
from brs.tasks.tracking import Tracked
from brs.training.plan import Plan

UNANNOUNCED = "unannounced"
NOT_GATED = Verdict("not_gated", "It was made by `brs train`, which leaves an existing champion in place.")
OVERRULED = Verdict(
    "chosen_by_hand", "The champion was chosen by hand during this run, and that choice stands."
)
INTERRUPTED = Verdict("interrupted", "Its run was cut short before it could be promoted.")


def crown_if_first(run: Tracked, result: Result, folder: Path | None) -> Result:
    name, version = result.registered.name, result.registered.version
    if not crown(run.client, name, version, FIRST, Incumbent(None)):
        explain_version(run.client, name, version, NOT_GATED)
    registered = Registered(name, version, champion_number(run.client, name))
    return replace(result, registered=registered, folder=folder)


def find_incumbents(client: MlflowClient, plan: Plan, since: float) -> dict[str, Incumbent]:
    """Return each target's champion, for a run that began at the time `since`."""
    return {t: Incumbent(champion_number(client, d.name), since) for t, d in plan.destinations.items()}


def decide(run: Tracked, plan: Plan, result: Result, verdict: Verdict, incumbent: Incumbent) -> Result:
    """Carry out the gate's verdict, unless someone has chosen a champion since the run found `incumbent`."""

    def work() -> Result:
        client, name, version = run.client, result.registered.name, result.registered.version
        client.set_model_version_tag(name, str(version), UNANNOUNCED, "true")
        final = verdict
        if not (verdict.promote and crown(client, name, version, verdict, incumbent)):
            final = OVERRULED if verdict.promote else verdict
            explain_version(client, name, version, final, "kept")
        decision = "promoted" if final.promote else "kept"
        _publish_decision(client, plan, client.get_model_version(name, str(version)), decision, final)
        return _settled(client, plan, replace(result, decision=decision, verdict=final))

    return run_step([run], "decide", "Promote or keep", work)


def unchanged(client: MlflowClient, plan: Plan) -> dict[str, Result]:
    """The targets whose data and settings have been judged before, whatever became of that version since."""

    def earlier(target: str) -> Result | None:
        name = plan.destinations[target].name
        _finish_killed_runs(client, plan, name)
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
            with atomic_path(report := report_path(name, version.version)) as scratch:
                shutil.copyfile(client.download_artifacts(run_id, REPORT, str(folder)), scratch)
        verdict = Verdict("unchanged", f"The data and settings are those of version {version.version}.")
        record_decision(client, name, "unchanged", verdict.reason)
        _announce(client, plan, version, "unchanged", verdict)
        registered = Registered(name, int(version.version), current)
        result = Result(facts, registered, None, report, None, "unchanged", verdict)
        return _settled(client, plan, result)

    def work() -> dict[str, Result]:
        return {target: result for target in plan.roles.targets if (result := earlier(target))}

    return run_step([], "changes", "Look for changes", work)


def _finish_killed_runs(client: MlflowClient, plan: Plan, name: str) -> None:
    """Announce the decisions that were carried out by runs that died before they could."""
    for version in client.search_model_versions(f"name = '{name}' and tags.{UNANNOUNCED} = 'true'"):
        number, tags = int(version.version), version.tags
        verdict = Verdict(tags["code"], tags["reason"])
        if "decision" not in tags and (FORMER in tags or number == champion_number(client, name)):
            explain_version(client, name, number, verdict, "promoted")
        elif "decision" not in tags:
            explain_version(client, name, number, INTERRUPTED)
            client.delete_model_version_tag(name, version.version, UNANNOUNCED)
            continue
        _publish_decision(client, plan, version, tags.get("decision", "promoted"), verdict)


def _publish_decision(
    client: MlflowClient, plan: Plan, version: ModelVersion, decision: str, verdict: Verdict
) -> None:
    for key, value in {
        "code": verdict.code,
        "reason": verdict.reason[:MAX_TAG],
        "decision": decision,
    }.items():
        client.set_tag(str(version.run_id), key, value)
    record_decision(client, version.name, decision, verdict.reason)
    _announce(client, plan, version, decision, verdict)
    client.delete_model_version_tag(version.name, version.version, UNANNOUNCED)


def _announce(
    client: MlflowClient, plan: Plan, version: ModelVersion, decision: str, verdict: Verdict
) -> None:
    details = {
        "code": verdict.code,
        "model": version.name,
        "version": int(version.version),
        "champion": champion_number(client, version.name),
        "run_id": version.run_id,
    }
    once = None if decision == "unchanged" else version.run_id
    announce(
        plan.experiment, f"retrain.{decision}", verdict.reason, details, alarm=verdict.alarming, once=once
    )


def _settled(client: MlflowClient, plan: Plan, result: Result) -> Result:
    """Bring the job's model folder and the result in line with the champion."""
    name, folder = result.registered.name, plan.destinations[result.facts["target"]].folder
    registered = replace(result.registered, champion=champion_number(client, name))
    if folder:
        mirror_champion(client, name, folder)
    return replace(result, registered=registered, folder=folder if registered.champion else None)
