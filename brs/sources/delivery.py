"""Putting scores where they are wanted, all at once or not at all."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from brs.errors import InputError
from brs.files import needing_scratch_room, private_folder
from brs.sources import web
from brs.sources.objects import is_copy_of, local_name
from brs.sources.references import Place, Secrets, resolve
from brs.sources.stores import Store
from brs.tables.writer import check_destination, write_table


def check_delivery(
    out: str,
    table: str | None,
    inputs: Iterable[Path],
    secrets: Secrets | None = None,
    *,
    id_column: str | None = None,
) -> None:
    """Refuse a destination before any time is spent on scoring. Nothing is written.

    `id_column` is the name of the scores' id, if they will have one.
    """
    place, inputs = resolve(out, secrets), list(inputs)
    with place.attempt("write to"):
        if table is not None:
            from brs.sources.score_tables import TableName, check_table

            check_table(place, TableName.parse(table), id_column)
        elif place.scheme:
            store = _store(place)
            _refuse_input(place, store.identity(store.path), inputs)
        else:
            check_destination(_file(place), inputs)
            _refuse_input(place, str(_file(place).resolve()), inputs)


def deliver(
    batches: Iterable[pa.RecordBatch], out: str, table: str | None, secrets: Secrets | None = None
) -> None:
    """If the batches end in an error, the destination stays as it was."""
    place = resolve(out, secrets)
    if table is not None:
        _to_database(batches, place, table)
    elif place.scheme:
        _to_store(batches, place)
    else:
        with place.discreetly():
            write_table(batches, _file(place))


def _file(place: Place) -> Path:
    return Path(place.address).expanduser()  # A shell leaves the ~ in --out=~/scores.csv.


def _to_database(batches: Iterable[pa.RecordBatch], place: Place, table: str) -> None:
    """The scores are gathered first, so that the transaction and its locks do not last through scoring."""
    from brs.sources.score_tables import TableName, replace_rows

    target, stream = TableName.parse(table), iter(batches)
    first = next(stream)
    with private_folder() as folder:
        with needing_scratch_room(), pa.ipc.new_stream(str(folder / "scores"), first.schema) as writer:
            for batch in chain([first], stream):
                writer.write_batch(batch.cast(first.schema))
        with pa.OSFile(str(folder / "scores")) as gathered, place.attempt(f"write the table {target} in"):
            replace_rows(place, target, first.schema, pa.ipc.open_stream(gathered))


def _to_store(batches: Iterable[pa.RecordBatch], place: Place) -> None:
    with place.attempt("write to"):
        store = _store(place)
    with private_folder() as folder:
        file = folder / local_name(place, store.path)
        write_table(batches, file)
        with place.attempt("write to"):
            store.upload(file)


def _store(place: Place) -> Store:
    if place.scheme in web.SCHEMES:
        raise InputError(f"Cannot write to {place.shown}: use a file, object storage or a database.")
    store = Store(place)
    store.check_upload()
    with private_folder() as folder:
        check_destination(folder / local_name(place, store.path))
    return store


def _refuse_input(place: Place, identity: str, inputs: Sequence[Path]) -> None:
    if any(is_copy_of(file, identity) or str(file.resolve()) == identity for file in inputs):
        raise InputError(f"{place.shown} is one of the files to read. Write to another file.")
