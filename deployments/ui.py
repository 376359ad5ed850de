"""Both user interfaces, for as long as a block lasts."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from brs.deployments import mlflow_server, prefect_server
from brs.deployments.child import Server, free_port
from brs.home import tracking_uri

MLFLOW_PORT = 5000
PREFECT_PORT = 4200


@dataclass(frozen=True)
class Interfaces:
    mlflow: str
    prefect: str
    secret: Path | None
    servers: list[Server]  # Those that were started here.


@contextmanager
def interfaces(mlflow_port: int | None = None, prefect_port: int | None = None) -> Iterator[Interfaces]:
    """Start the servers that the environment does not already name."""
    from brs.tasks.store import connect

    servers = []
    with ExitStack() as stack:
        prefect, secret = _without_login(os.environ.get("PREFECT_API_URL", "")).removesuffix("/api"), None
        if not prefect:
            port = free_port(prefect_port or PREFECT_PORT, exactly=prefect_port is not None)
            servers.append(stack.enter_context(prefect_server.lasting_server(port)))
            prefect, secret = servers[-1].url, prefect_server.secret_file()
        mlflow = _without_login(tracking_uri())
        if not mlflow.startswith("http"):
            latest = connect().search_experiments(max_results=1, order_by=["creation_time DESC"])
            port = free_port(mlflow_port or MLFLOW_PORT, exactly=mlflow_port is not None)
            servers.append(stack.enter_context(mlflow_server.mlflow_ui(port)))
            servers[-1].wait_until_ready(mlflow_server.HEALTH)
            # An experiment's own link opens on the tracing page, which brs does not use.
            page = (
                f"/#/experiments/{latest[0].experiment_id}/runs?workflowType=machine_learning"
                if latest
                else ""
            )
            mlflow = servers[-1].url + page
        yield Interfaces(mlflow, prefect, secret, servers)


def _without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
