"""The errors that brs explains, and the wording that their messages share."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_CELL = re.compile("\x02([^\x03]*)\x03")  # As `cell` marks one. A repr holds neither character.


class InputError(ValueError):
    """Data or settings are at fault. The message names the cause and, where there is one, the remedy.

    `full` quotes any cell that is at fault, for the terminal. `public` does not, for whatever is logged.
    """

    def __init__(self, message: str = "") -> None:
        self.marked = message
        self.full, self.public = _CELL.sub(r"\1", message), _CELL.sub("(a value)", message)
        super().__init__(self.full)


class RunFailed(RuntimeError):
    """Something beyond the input went wrong, and the message says all there is to say."""


class Notice(UserWarning):
    """Something about a table or a result that the command line would print as a note."""


def cell(value: object) -> str:
    """Quote a customer's value in the message of an `InputError`."""
    return as_cell(repr(value[:80] if isinstance(value, str) else value))


def as_cell(text: str) -> str:
    """Mark a part of a message as made of customers' values."""
    return f"\x02{text}\x03"


@contextmanager
def hiding_cells() -> Iterator[None]:
    """Take the cells out of any `InputError` that leaves the block, before Prefect records it."""
    try:
        yield
    except InputError as error:
        error.args, error.__cause__, error.__context__ = (error.public,), None, None
        raise


def changed_while_read(name: str) -> InputError:
    return InputError(f"{name} changed while it was read. Run again once it is complete.")


def listing(names: Iterable[object], limit: int = 5) -> str:
    """Quote the first few names and count the rest."""
    quoted = [repr(name) for name in names]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped name, or else lists the choices."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listing(by_folded.values(), 12)}." if by_folded else "There are none."
