"""The flags that say how a table is read, which every command that reads one shares."""

from dataclasses import dataclass
from typing import Any, Literal

from cyclopts import Parameter


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class ReadingFlags:
    query: str | None = None
    """The SELECT that gives the table, where DATA is the URL of a database."""
    latest: int | None = None
    """Read only this many of the parts, the last by name."""
    sheet: str | None = None
    """A workbook's sheet, where it has several."""
    encoding: str | None = None
    """The text encoding, where it is not detected."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file does not show it."""
    date_order: Literal["day-first", "month-first"] | None = None
    """How to read 01/02/2026, where a column does not show it."""
    as_of: str | None = None
    """The day that the table describes, as 2026-12-31. The ages of its dates are counted from it."""


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, with those of `reading` among them."""
    merged = flags | vars(flags.get("reading") or ReadingFlags())
    return {key: value for key, value in merged.items() if value not in (None, ()) and key != "reading"}
