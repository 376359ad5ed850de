"""`brs ui`."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from brs.cli.console import err, say, short

if TYPE_CHECKING:
    from brs.deployments.ui import Interfaces


def ui(*, port: int | None = None, prefect_port: int | None = None) -> None:
    """Open the MLflow and Prefect interfaces on this machine, until Ctrl-C.

    Parameters
    ----------
    port
        MLflow's port. By default 5000 if it is free. With 0, any free one.
    prefect_port
        Prefect's port. By default 4200 if it is free. With 0, any free one.
    """
    from brs.deployments.ui import interfaces

    say("Starting the servers...", "dim", err)
    with suppress(KeyboardInterrupt), interfaces(port, prefect_port) as running:
        show_links(running)
        if running.servers:
            say("Press Ctrl-C to stop.", "dim", err)
        while running.servers:
            time.sleep(0.5)
            for server in running.servers:
                server.check()


def show_links(running: "Interfaces") -> None:
    say(f"MLflow (compare runs and models):  {running.mlflow}")
    say(f"Prefect (flow runs and tasks):     {running.prefect}")
    if running.secret:
        say(
            f"The login is in {short(running.secret)}. Prefect wants its whole text, `brs:` included; "
            "MLflow wants the name brs, and the rest as the password."
        )
    say('If MLflow shows tracing pages, as after Compare, choose "Model training" at its top left.')
