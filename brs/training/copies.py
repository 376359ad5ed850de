"""Finding rows that are copies of each other, so that none is validated by a model of its twin."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from brs.arrays import Floats, Index
from brs.binning.table import CodedTable
from brs.sample import Labels, Sample
from brs.tables.digests import absorb

MIN_SHARE = 0.01  # Of some class. Fewer copies cannot move a measure.
MAX_MIXED = 0.5  # Copies share their label. Rows that merely coincide differ about as often as any rows.


def find_copies(sample: Sample, steps: Index | None = None) -> Index | None:
    """Return a number per row that its copies share, or None if rows repeat no more than by chance.

    In a table of few columns, different customers often look alike. Such rows are no copies, and a model
    has to learn from them. Neither are rows of different `steps`, as those of an idle customer's months.
    """
    table, labels = sample.table, sample.labels
    digests = np.zeros(table.n_rows, np.uint64)
    for codes in table.codes:
        absorb(digests, codes)
    if steps is not None:
        absorb(digests, steps.astype(np.uint64))
    sets = pd.factorize(digests)[0]
    sizes = np.bincount(sets)[sets]
    if not _matter(labels, sizes > 1):
        return None
    alike, rarest = _expected_alike(table, np.unique(sets, return_index=True)[1])
    # A column that follows from another makes any coincidence look unlikely. So a set that holds all rows of
    # some level, which could then not be learnt, has to be far more so.
    limit = np.where(sizes < rarest, np.maximum(sizes / 4, 1), (2 / sizes) ** 2)
    unlikely = (sizes > 1) & (alike <= limit)
    if not _matter(labels, unlikely) or (sizes[unlikely] - 1).sum() < 2 * alike[alike <= limit].sum():
        return None
    if _mixed_ratio(sets[unlikely], labels.y[unlikely], labels.prior()) > MAX_MIXED:
        return None
    return pd.factorize(np.where(unlikely, sets, -1 - np.arange(len(sets))))[0]


def with_copies_grouped(labels: Labels, copies: Index) -> Labels:
    """Return the labels with groups that keep together both the rows of a group and their copies."""
    if labels.groups is None:
        return replace(labels, groups=copies)
    first_copy = labels.groups.max() + 1
    size = first_copy + copies.max() + 1
    links = coo_array((np.ones(len(copies), np.bool_), (labels.groups, first_copy + copies)), (size, size))
    return replace(
        labels, groups=connected_components(links, directed=False)[1][labels.groups].astype(np.int64)
    )


def _matter(labels: Labels, rows: np.ndarray) -> bool:
    return bool((np.bincount(labels.y[rows], minlength=labels.n_classes) > MIN_SHARE * labels.counts()).any())


def _expected_alike(table: CodedTable, distinct: Index) -> tuple[Floats, Index]:
    """Return two counts per row: of the rows that would equal it by chance, and that share its rarest code.

    Chance takes the variables to be independent, with the shares that they have among the `distinct` rows.
    """
    expected, rarest = np.full(table.n_rows, float(table.n_rows)), np.full(table.n_rows, table.n_rows)
    for codes in table.codes:
        expected *= (np.bincount(codes[distinct]) / len(distinct))[codes]
        rarest = np.minimum(rarest, np.bincount(codes)[codes])
        if expected.max() * table.n_rows**2 < 1:  # Further variables would change no decision.
            break
    return expected, rarest


def _mixed_ratio(sets: Index, y: np.ndarray, prior: Floats) -> float:
    """Return how many sets have more than one label, over how many would if labels were drawn at random."""
    by_set = pd.Series(y).groupby(sets).agg(["size", "nunique"])
    by_chance = sum(n * (1 - (prior**size).sum()) for size, n in by_set["size"].value_counts().items())
    return float((by_set["nunique"] > 1).sum() / by_chance)
