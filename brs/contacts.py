"""Marking a table's best rows, for a campaign with a fixed budget."""

import tempfile
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from brs.arrays import Floats

IN_MEMORY_BYTES = 32 << 20


def mark_best(batches: Iterable[pa.RecordBatch], count: int) -> Iterator[pa.RecordBatch]:
    """The same rows, with `contact` 1 for the `count` highest of `score`. Of equals, the first are taken.

    No row's mark is known before the last row's score, so the batches wait in a nameless temporary file.
    """
    with tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES) as file:
        sizes, scores = [], [np.empty(0)]
        for batch in batches:
            sizes.append(file.write(_packed(batch)))
            scores.append(batch["score"].to_numpy())
            if sum(map(len, scores)) > 2 * count:
                scores = [_highest(scores, count)]
        best = _highest(scores, count)
        bar = best.min(initial=np.inf)
        places_at_bar = np.count_nonzero(best == bar)
        file.seek(0)
        for size in sizes:
            batch = pa.ipc.open_stream(file.read(size)).read_next_batch()
            own = batch["score"].to_numpy()
            marks = (own > bar).astype(np.int64)
            tied = np.flatnonzero(own == bar)[:places_at_bar]
            marks[tied] = 1
            places_at_bar -= len(tied)
            yield batch.set_column(batch.schema.get_field_index("contact"), "contact", pa.array(marks))


def _highest(parts: list[Floats], count: int) -> Floats:
    scores = np.concatenate(parts)
    return np.partition(scores, -count)[-count:] if count < len(scores) else scores


def _packed(batch: pa.RecordBatch) -> pa.Buffer:
    """With its own schema, since the parts of a table may hold the id in different types."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()
