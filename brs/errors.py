"""The errors that brs explains, and the wording that their messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Data or settings are at fault. The message names the cause and, where there is one, the remedy."""


class RunFailed(RuntimeError):
    """Something beyond the input went wrong, and the message says all there is to say."""


class Notice(UserWarning):
    """Something about a table or a result that the command line would print as a note."""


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
