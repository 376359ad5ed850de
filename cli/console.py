"""The terminal: results go to stdout, and progress and messages to stderr."""

import json
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# Users' names are text, never markup.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def say(text: str = "", style: str | None = None, console: Console = out) -> None:
    console.print(_printable(text), style=style, soft_wrap=True)


def warn(notices: Sequence[str]) -> None:
    for notice in notices:
        say(f"Note: {notice}", "yellow", err)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], console: Console = out) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for i, title in enumerate(header):
        table.add_column(title, justify="right" if i else "left", overflow="fold")
    for row in rows:
        table.add_row(
            *(Text(_printable(cell)) for cell in row), style="bold" if row[0].endswith("(saved)") else None
        )
    console.print(table)


def short(path: Path) -> str:
    with suppress(ValueError):
        return str(path.relative_to(Path.cwd()))
    return str(path)


@contextmanager
def progress() -> Iterator[None]:
    """Show a spinner with the step that is running, and a line for each one that has ended."""

    class Show(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            seconds = getattr(record, "seconds", None)
            if seconds is None:
                status.update(Text(_printable(record.getMessage())))
            else:
                say(f"{seconds:6.1f} s  {record.getMessage()}", "dim", err)

    logger, handler = logging.getLogger("brs.progress"), Show()
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        with err.status("Starting Prefect and MLflow") as status:
            yield
    finally:
        logger.removeHandler(handler)


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
