"""Variables that matter only together, which no linear filter can see.

Each variable is halved at its median. Two halves interact when their correlation differs between the
classes. Such a pair is kept, and the models also get its four combinations as a variable of their own.
"""

import numpy as np

from brs.arrays import Index
from brs.binning.table import CodedTable, Codes, take
from brs.binning.variables import Categorical
from brs.sample import Sample

MAX_ROWS = 20_000
MAX_VARIABLES = 2000
MIN_SHARE = 0.15  # Of the rows, in a variable's smaller half.
MIN_CLASS_ROWS = 30
MARGIN = 1.2  # Standard errors above the largest z that chance would give.

PAIR_BINS = np.array([False, True, True, True, True, False])  # Never missing, and never a rare level.
NO_PAIRS = np.empty((0, 4), np.int64)


def find_pairs(sample: Sample, rows: Index, limit: int, rng: np.random.Generator) -> Index:
    """Up to `limit` pairs, a row each: two variables, and the last code of each one's lower half."""
    counts = sample.labels.take(rows).counts()
    rows = rows[sample.labels.take(rows).capped(min(4 * (len(rows) - counts.max()), MAX_ROWS), rng)]
    y = sample.labels.y[rows]
    classes = np.flatnonzero(np.bincount(y) >= MIN_CLASS_ROWS)
    variables, cuts = _halves(sample.table.codes, rows)
    if len(classes) < 2 or len(variables) < 2:
        return NO_PAIRS
    bits = take(sample.table.codes, variables, rows) > cuts[:, None]
    shares = bits.mean(axis=1)
    spread = np.sqrt(shares * (1 - shares))

    def moments(k: int) -> tuple[int, np.ndarray, np.ndarray]:
        own = ((bits[:, y == k] - shares[:, None]) / spread[:, None]).astype(np.float32)
        return own.shape[1], own.mean(axis=1), own @ own.T / own.shape[1]

    # Two classes mirror each other, so one is enough. Only one class's matrix is held at a time.
    pooled = sum(n * products for n, _, products in map(moments, np.unique(y))) / len(y)
    # The product of two halves that go together varies more than that of independent ones.
    skew = ((1 - 2 * shares) / spread).astype(np.float32)
    variance = np.maximum(1 + np.outer(skew, skew) * pooled - pooled**2, 0.25)
    z, alone = np.zeros_like(pooled), np.zeros(len(variables))
    for n, means, products in map(moments, classes[int(len(counts) == 2) :]):
        error = np.sqrt(1 / n - 1 / len(y))
        z = np.maximum(z, np.abs(products - pooled) / np.sqrt(variance) / np.float32(error))
        alone = np.maximum(alone, np.abs(means) / error)
    bar = np.sqrt(2 * np.log(len(z) ** 2 * (len(classes) - 1))) + MARGIN
    first, second = np.nonzero(np.triu(z > bar, 1))
    strengths = z[first, second]
    pairs: list[tuple[int, int]] = []
    for i in np.argsort(-strengths, kind="stable"):
        a, b = first[i], second[i]
        # Each variable pairs once, so that copies of one pair do not crowd out the others.
        if (
            len(pairs) < limit
            and strengths[i] > 2 * min(alone[a], alone[b])
            and not any(a in p or b in p for p in pairs)
        ):
            pairs.append((a, b))
    chosen = np.array(pairs, np.int64).reshape(-1, 2)
    return np.hstack([variables[chosen], cuts[chosen]])


def with_pairs(codes: Codes, pairs: Index) -> Codes:
    """The codes, followed by each pair's: 1 to 4 for its combinations of halves."""
    joint = [1 + 2 * (codes[a] > cut_a) + (codes[b] > cut_b) for a, b, cut_a, cut_b in pairs.tolist()]
    return np.vstack([codes, np.array(joint, np.uint16)]) if joint else codes


def table_with_pairs(table: CodedTable, pairs: Index) -> CodedTable:
    levels = ("low, low", "low, high", "high, low", "high, high")
    names = (f"{table.variables[a].name} x {table.variables[b].name}" for a, b in pairs[:, :2])
    joint = [Categorical(name, levels, np.arange(len(PAIR_BINS))) for name in names]
    whole = np.append(table.whole, np.zeros(len(joint), np.bool_))
    return CodedTable((*table.variables, *joint), with_pairs(table.codes, pairs), whole)


def _halves(codes: Codes, rows: Index) -> tuple[Index, Index]:
    """The variables that can be cut into two sizeable parts, and the last code of the lower one."""
    cuts, shares = np.zeros(len(codes), np.int64), np.zeros(len(codes))
    for v, own in enumerate(codes):
        below = np.cumsum(np.bincount(own[rows], minlength=1)) / max(len(rows), 1)
        cuts[v] = np.abs(below - 0.5).argmin()
        shares[v] = min(below[cuts[v]], 1 - below[cuts[v]])
    best = np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares >= MIN_SHARE), MAX_VARIABLES)]
    return best, cuts[best]
