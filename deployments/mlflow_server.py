"""The MLflow UI, on loopback and behind Prefect's login."""

from collections.abc import Iterator
from contextlib import contextmanager

from brs.deployments.child import Server, serve
from brs.deployments.prefect_server import secret_file
from brs.home import PRIVATE, home_folder, tracking_uri

HEALTH = "/health"
LOGIN = "BRS_MLFLOW_LOGIN"


@contextmanager
def mlflow_ui(port: int) -> Iterator[Server]:
    folder = home_folder("mlflow")
    # By default the server takes 16 processes and 2.6 GB; one worker without jobs takes 0.4 GB.
    arguments = ["server", "--workers", "1", "--artifacts-destination", (folder / "served").as_uri()]
    arguments += ["--app-name", "brs"]
    environment = PRIVATE | {
        "MLFLOW_BACKEND_STORE_URI": tracking_uri(),  # Not an argument: it may hold a password.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        LOGIN: secret_file().read_text(),
    }
    with serve("mlflow", arguments, port, environment, folder / "server.log") as server:
        yield server
