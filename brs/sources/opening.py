"""A job's table, wherever it is, as files that can be read more than once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from brs.errors import InputError
from brs.files import needing_scratch_room, private_folder
from brs.job import Job, Reading
from brs.sources.objects import Listing, list_objects
from brs.sources.query_table import QueryTable
from brs.sources.references import Place, Secrets, resolve
from brs.tables.parts import FileTable, expand


@contextmanager
def open_table(
    reading: Reading, secrets: Secrets | None = None, named: Sequence[str] = ()
) -> Iterator[FileTable]:
    """Open a table. What is not a local file is copied to a private folder, which lasts as long as the block.

    The header is the row that holds the `named` columns, or those that a training job names.
    """
    named = _named_columns(reading) if isinstance(reading, Job) and not named else named
    places = [resolve(location, secrets) for location in reading.data]
    with ExitStack() as stack:
        if reading.query is not None:
            yield _query_table(places, reading.query, reading, stack.enter_context(private_folder()))
            return
        patterns = [place.address for place in places]
        if any(place.scheme for place in places):
            patterns = _copies(places, reading.latest, stack.enter_context(private_folder()))
        with ExitStack() as discreet:
            for place in places:
                if place.stand_ins:
                    discreet.enter_context(place.attempt("read"))
            table = FileTable(
                patterns,
                reading.encoding,
                reading.decimal,
                sheet=reading.sheet,
                latest=reading.latest,
                named=named,
            )
        yield table


def _named_columns(job: Job) -> list[str]:
    targets = [] if len(job.labels) >= len(job.target) else job.target  # Else they may name the labels files.
    single = filter(None, [job.id, job.time, job.group, job.weight])
    return [*targets, *single, *job.drop, *job.keep, *job.categorical]


def _query_table(places: Sequence[Place], query: str, reading: Reading, folder: Path) -> QueryTable:
    from brs.sources.queries import copy_query  # Only a database is worth SQLAlchemy's import.

    if len(places) > 1:
        raise InputError(f"A query reads one database, but {len(places)} locations are given.")
    if reading.latest:
        raise InputError("`latest` counts files, and a query has none. Choose its rows with WHERE.")
    if reading.decimal == ",":
        raise InputError(
            "A query's result is read with a decimal point. Cast such text to numbers in the query."
        )
    file = folder / "result.parquet"
    with places[0].attempt("query"), needing_scratch_room():
        copy_query(places[0], query, file)
    return QueryTable(file)


def _copies(places: Sequence[Place], latest: int | None, folder: Path) -> list[str]:
    """Local patterns that stand for the places. Only the objects that `latest` leaves are fetched."""
    listings: list[Listing | Place] = []
    names: list[str] = []
    for place in places:
        with place.attempt("read"):
            listing = list_objects(place) if place.scheme else None
            names += listing.identities if listing else map(str, expand(place.address))
        listings.append(listing or place)
    wanted = set(list(dict.fromkeys(names))[-(latest or 0) :])
    patterns = []
    for number, found in enumerate(listings):
        if isinstance(found, Place):
            patterns.append(found.address)
        else:
            patterns += map(str, found.copy(wanted, folder / str(number)))
            wanted -= set(found.identities)  # An object that is named twice is read once.
    return patterns
