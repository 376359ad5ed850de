"""Telling Prefect how a run ended: an artifact to read, and an event to hang notifications on."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from uuid import NAMESPACE_OID, uuid5

from prefect import State, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event
from prefect.events.worker import EventsWorker
from prefect.states import Completed

from brs.report.markdown import escaped

NEW_DATA = "brs.new-data"


def resource_id(job: str) -> str:
    return f"brs.job.{job}"


def announce(
    job: str,
    what: str,
    reason: str,
    details: Mapping[str, object],
    *,
    alarm: bool = False,
    once: str | None = None,
) -> None:
    """Send the event and write the artifact. `what` is the flow and its result, as in "retrain.promoted".

    An `alarm` adds the event "broken". Events with the same `once` get the same id, and are stored only once.
    """
    flow, result = what.split(".")
    resource = {"prefect.resource.id": resource_id(job), "prefect.resource.name": job}
    for event in [f"brs.{what}", *[f"brs.{flow}.broken"] * alarm]:
        identity = uuid5(NAMESPACE_OID, f"{event} {once}") if once else None
        emit_event(event, resource, payload={"decision": result, "reason": reason, **details}, id=identity)
    EventsWorker.instance().wait_until_empty()  # Events leave in the background, and a kill would lose them.
    facts = "".join(f"- {key}: {escaped(str(value))}\n" for key, value in details.items())
    key = re.sub(r"[^a-z0-9]+", "-", f"{details['model']}-{flow}".lower()).strip("-")
    create_markdown_artifact(
        f"# {result.capitalize()}\n\n{escaped(reason)}\n\n{facts}", key, description=result
    )


def completed(results: object, headlines: Sequence[str]) -> State[Any]:
    """Return a flow's final state, which says what came of the run, as its log does."""
    for headline in headlines:
        get_run_logger().info("%s", headline)
    return Completed(message="\n".join(headlines), data=results)
