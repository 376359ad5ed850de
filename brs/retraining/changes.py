"""Whether a run would only repeat an earlier one."""

import hashlib
import json

from brs.training.plan import Plan

# Where things are and when they run has no bearing on the model.
_INCIDENTAL = {
    *(
        "data",
        "query",
        "latest",
        "labels",
        "name",
        "experiment",
        "out",
        "threads",
        "cluster",
        "schedule",
        "timezone",
        "score",
    ),
    *("preset", "method", "models"),  # These count by what they come to.
}


def settings_digest(plan: Plan) -> str:
    job = plan.job.model_dump(mode="json", exclude=_INCIDENTAL, exclude_defaults=True)
    chosen = [job, plan.models, plan.settings.model_dump(mode="json")]
    return hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()
