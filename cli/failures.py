"""Wording a failure that is not the input's fault."""

import re

from brs.errors import InputError, RunFailed
from brs.files import DiskFull
from brs.tasks.remote import check_reachable

_NO_ROOM_WORDS = re.compile(r"No space left|disk is full|quota exceeded|File too large", re.IGNORECASE)
_SERVER_OF = {"mlflow": "MLFLOW_TRACKING_URI", "requests": "MLFLOW_TRACKING_URI", "httpx": "PREFECT_API_URL"}


def explain(error: Exception) -> str:
    return " ".join([_cause(error), *getattr(error, "__notes__", [])])


def _cause(error: Exception) -> str:
    if isinstance(error, RunFailed | DiskFull):
        return str(error)
    # Arrow, SQLite and MLflow each wrap the system's error in their own.
    if _NO_ROOM_WORDS.search(str(error)):
        return f"The disk is full ({str(error).splitlines()[0][:200]}). Make room, and run again."
    if variable := _SERVER_OF.get(type(error).__module__.partition(".")[0]):
        try:
            check_reachable(variable)
        except InputError as down:
            return str(down)
    return f"{type(error).__name__}: {error}\nSet BRS_DEBUG=1 to see the traceback."
