"""Telling Prefect how a run ended: an artifact to read, and an event to hang notifications on."""

import re
import textwrap
from collections.abc import Mapping

from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

NEW_DATA = "brs.new-data"


def resource_id(job: str) -> str:
    return f"brs.job.{job}"


def announce(job: str, what: str, reason: str, details: Mapping[str, object]) -> None:
    """`what` is the flow and its result, as in "retrain.promoted"."""
    flow, result = what.split(".")
    lines = [*textwrap.wrap(reason, 100), "", *(f"{key}: {value}" for key, value in details.items())]
    block = textwrap.indent("\n".join(lines), "    ")  # In a code block, users' names stay text.
    key = re.sub(r"[^a-z0-9]+", "-", f"{details['model']}-{flow}".lower()).strip("-")
    create_markdown_artifact(f"# {result.capitalize()}\n\n{block}\n", key, description=result)
    resource = {"prefect.resource.id": resource_id(job), "prefect.resource.name": job}
    emit_event(f"brs.{what}", resource, payload={"decision": result, "reason": reason, **details})
