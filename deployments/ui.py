"""Both user interfaces, for as long as a block lasts."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from brs.deployments import mlflow_server, prefect_server
from brs.deployments.child import Server, free_port
from brs.home import tracking_uri
from brs.tasks.remote import without_login

MLFLOW_PORT = 5000
PREFECT_PORT = 4200


@dataclass(frozen=True)
class Interfaces:
    mlflow: str
    prefect: str
    secret: Path | None  # The login of the servers that were started here.
    servers: list[Server]  # Those that were started here.


@contextmanager
def interfaces(mlflow_port: int | None = None, prefect_port: int | None = None) -> Iterator[Interfaces]:
    """Start the servers that the environment does not already name."""
    from brs.tasks.store import connect, latest_runs_page

    ports = _port(prefect_port, PREFECT_PORT), _port(mlflow_port, MLFLOW_PORT)  # Before the slow start.
    servers = []
    with ExitStack() as stack:
        prefect = without_login(prefect_server.named_server()).removesuffix("/api")
        if not prefect:
            servers.append(stack.enter_context(prefect_server.lasting_server(ports[0])))
            prefect = servers[-1].url
        mlflow = without_login(tracking_uri())
        if not mlflow.startswith("http"):
            page = latest_runs_page(connect())
            servers.append(stack.enter_context(mlflow_server.mlflow_ui(ports[1])))
            servers[-1].wait_until_ready(mlflow_server.HEALTH)
            mlflow = servers[-1].url + page
        yield Interfaces(mlflow, prefect, prefect_server.secret_file() if servers else None, servers)


def _port(asked: int | None, usual: int) -> int:
    return free_port(usual) if asked is None else free_port(asked, exactly=True)
