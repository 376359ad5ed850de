"""Where brs keeps its state, and the environment that it gives Prefect and MLflow."""

import os
from contextlib import suppress
from pathlib import Path

from brs.files import check_writable

# No telemetry, and no copying of the working directory's project files into a logged model.
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_UV_AUTO_DETECT": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
}
_OWN_NAMES = {".gitignore", "demo", "locks", "mlflow", "prefect", "reports", "running", "unregistered"}


def home() -> Path:
    return Path(os.environ.get("BRS_HOME") or ".brs").expanduser().absolute()


def home_folder(name: str) -> Path:
    """Return a folder under `BRS_HOME` that only this user can read, made if need be."""
    check_writable(home() / name / "file")
    if not home().exists():
        home().mkdir(0o700, parents=True, exist_ok=True)
        (home() / ".gitignore").write_text("*\n")
    (home() / name).mkdir(0o700, exist_ok=True)
    _close_to_others()
    return home() / name


def _close_to_others() -> None:
    """Close the folders that earlier releases left open. A home that holds other things too is not ours."""
    names = {path.name for path in home().iterdir()}
    for folder in [home() / name for name in names & _OWN_NAMES] + [home()] * (names <= _OWN_NAMES):
        with suppress(OSError):  # It may belong to another user.
            if folder.is_dir() and folder.stat().st_mode & 0o077:
                folder.chmod(0o700)


def local_tracking_uri() -> str:
    escaped = (home() / "mlflow" / "mlflow.db").as_posix().replace("%", "%25").replace("?", "%3F")
    return f"sqlite:///{escaped}"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or local_tracking_uri()


def has_store() -> bool:
    """Whether connecting to MLflow would find a store, and not create an empty one."""
    return tracking_uri() != local_tracking_uri() or (home() / "mlflow").exists()


def keep_private() -> None:
    """Turn telemetry off unless the user has set it. Call this before Prefect or MLflow is imported."""
    for name, value in PRIVATE.items():
        os.environ.setdefault(name, value)
