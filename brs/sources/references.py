"""Filling in a location's `${...}` references, and keeping their values out of every message."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn
from urllib.parse import quote, unquote

from brs.errors import InputError, as_cell
from brs.files import DiskFull
from brs.sources.locations import REFERENCE, credentials, is_url, masked

Secrets = Callable[[str], str]  # From a secret's name to its value.

_SHORT = 6  # A shorter value is hidden only where it stands alone, or "a" would riddle every message.


@dataclass(frozen=True)
class Place:
    """A location with its references filled in."""

    shown: str  # As the user wrote it.
    address: str = field(repr=False)
    stand_ins: dict[str, str] = field(repr=False)  # From what must not be shown to what is shown instead.

    @property
    def scheme(self) -> str:
        """Empty for a path."""
        return self.address.partition("://")[0].lower() if is_url(self.address) else ""

    def hidden(self, text: str) -> str:
        values = sorted(self.stand_ins, key=len, reverse=True)
        patterns = [
            re.escape(v) if len(v) >= _SHORT else rf"(?<![^\W_]){re.escape(v)}(?![^\W_])" for v in values
        ]
        return re.sub("|".join(patterns), lambda found: self.stand_ins[found[0]], text) if values else text

    @contextmanager
    def discreetly(self) -> Iterator[None]:
        """Hide filled-in values in what the block says about files, and leave its other errors alone."""
        try:
            yield
        except (InputError, OSError) as error:
            if (shown := self.hidden(_marked(error))) == _marked(error):
                raise
            _raise_alone((DiskFull if isinstance(error, DiskFull) else InputError)(shown))

    @contextmanager
    def attempt(self, action: str) -> Iterator[None]:
        """Turn whatever a driver raises in the block into one line that holds no filled-in value."""
        try:
            yield
        except (InputError, DiskFull) as error:
            _raise_alone(type(error)(self.hidden(_marked(error))))
        except MemoryError:
            raise
        except Exception as error:
            cause = str(getattr(error, "orig", None) or error).strip() or type(error).__name__
            first_line = self.hidden(cause).splitlines()[0][:400].rstrip(". ")
            if {"DataError", "IntegrityError"} & {kind.__name__ for kind in type(error).__mro__}:
                first_line = as_cell(first_line)  # These are the database errors that quote a value.
            _raise_alone(InputError(f"Cannot {action} {self.shown}: {first_line}."))


def resolve(location: str, secrets: Secrets | None = None) -> Place:
    """A value is escaped where it stands for a URL's user, password or option, and is otherwise pasted in."""
    outline = masked(location)
    if "${" in outline and is_url(location):
        raise InputError("A URL holds a ${ that is neither ${NAME} nor ${secret:block-name}.")
    login = re.match(r"[^/]*://[^/?]*@", outline)
    stand_ins: dict[str, str] = {}

    def fill(reference: re.Match[str]) -> str:
        value, before = _value(reference, secrets), outline[: reference.start()]
        in_login = login and "://" in before and reference.start() < login.end()
        in_option = is_url(location) and re.search(r"\?(.*&)?[^&]*=[^&]*$", before)
        stand_ins.update(dict.fromkeys(_spellings(value), reference[0]))
        return quote(value, safe="") if in_login or in_option else value

    address = REFERENCE.sub(fill, location)
    # A whole URL may come from one reference, and a parser may cut its password at an unescaped mark.
    for found in credentials(address):
        for piece in filter(None, [found, *re.split(r"[@/:?#]", found)]):
            stand_ins = dict.fromkeys(_spellings(piece), "***") | stand_ins
    shown = location
    for found in credentials(outline):  # Only a caller that bypasses the job's validation has any.
        shown = shown.replace(found, "***")
    return Place(shown, address, stand_ins)


def _value(reference: re.Match[str], secrets: Secrets | None) -> str:
    if reference["variable"]:
        value = os.environ.get(reference["variable"], "")
    elif secrets:
        value = secrets(reference["secret"])
    else:
        raise InputError(f"{reference[0]} needs Prefect. Here, write ${{NAME}} for an environment variable.")
    value = value.rstrip("\r\n")  # Values that come from files tend to end in a line break.
    if not value:
        raise InputError(f"{reference[0]} is empty or not set. Set it where brs runs.")
    return value


def _marked(error: Exception) -> str:
    return error.marked if isinstance(error, InputError) else str(error)


def _spellings(value: str) -> set[str]:
    """The forms in which a library may repeat a value."""
    return {value, repr(value)[1:-1], unquote(value), quote(value, safe=""), quote(unquote(value))}


def _raise_alone(error: Exception) -> NoReturn:
    """`from None` only hides the original error, which would still reach whoever walks the chain."""
    try:
        raise error from None
    finally:
        error.__context__ = None
