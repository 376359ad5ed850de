"""The `brs` command: its subcommands and its exit status."""

import os
import signal
import sys
from collections.abc import Callable

from cyclopts import App, CycloptsError, Parameter

import brs
from brs.cli import demo, export, models, operate, scoring, train, ui
from brs.cli.console import err, say
from brs.cli.failures import explain
from brs.errors import InputError

app = App(
    name="brs",
    help="Propensity scoring for wide, messy, imbalanced customer tables. Start with `brs demo`.",
    version=brs.__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
)
COMMANDS: list[Callable[..., None]] = [
    demo.demo,
    train.train,
    scoring.score,
    scoring.evaluate,
    export.export,
    ui.ui,
    train.retrain,
    operate.up,
    operate.trigger,
    operate.status,
    models.promote,
    models.rollback,
]
for order, command in enumerate(COMMANDS):
    app.command(command, sort_key=order)


class Terminated(KeyboardInterrupt):
    """SIGTERM. It unwinds as Ctrl-C does, so that runs are closed and scratch files removed."""


def _terminate(*_: object) -> None:
    raise Terminated


def main() -> None:
    """Exit with 0 when done, 2 when the user's input is at fault, and 1 otherwise."""
    for name, value in {
        "MLFLOW_LOGGING_LEVEL": "CRITICAL",
        "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    }.items():
        os.environ.setdefault(name, value)
    signal.signal(signal.SIGTERM, _terminate)
    try:
        app(exit_on_error=False, print_error=False, result_action="return_value")
    except (InputError, CycloptsError) as error:
        say(f"brs: {error.full if isinstance(error, InputError) else error}", "red", err)
        sys.exit(2)
    except KeyboardInterrupt as stop:
        say("brs: interrupted.", "red", err)
        # Threads that are still fitting would hold up an ordinary exit.
        os._exit(143 if isinstance(stop, Terminated) else 130)
    except Exception as error:
        if os.environ.get("BRS_DEBUG"):
            raise
        say(f"brs: {explain(error)}", "red", err)
        sys.exit(1)
