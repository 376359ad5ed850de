"""Finding columns that would make a model look good and be useless."""

from collections.abc import Collection, Mapping

import numpy as np

from brs.arrays import Index
from brs.binning.dated import Dated
from brs.binning.variables import Variable
from brs.errors import listing
from brs.models.encodings import class_counts
from brs.report.wording import clipped
from brs.sample import Sample
from brs.threads import parallel_map, slices

LEAK = "leak: "  # How each reason begins.
LATE = f"{LEAK}its dates lie after their row's time, so it was read later"
LEAK_AUC = 0.985
MIN_ROWS = 100
MAX_ROWS = 100_000


def leaks(sample: Sample, late: Collection[str] = ()) -> dict[str, str]:
    """Return the variables that all but give the label away or come from `late` dates, with the reasons."""
    variables = sample.table.variables
    found = _giving_away(sample) if len(sample.labels) >= MIN_ROWS else {}
    found |= {v.name: LATE for v in variables if v.columns[0] in late and not _is_gap(v)}
    # A date that gives the label away also taints its weekday, and its distance from other dates.
    guilty = {v.columns[0] for v in variables if v.name in found and not _is_gap(v)}
    tainted = {v.name: sorted(guilty.intersection(v.columns)) for v in variables if v.name not in found}
    return found | {name: f"{LEAK}it is made from {own[0]!r}" for name, own in tainted.items() if own}


def leak_notices(set_aside: Mapping[str, str]) -> list[str]:
    """Return the notice about the leaks among the columns that were set aside, if there are any."""
    names = [clipped(name) for name, why in set_aside.items() if why.startswith(LEAK)]
    notice = f"Set aside for giving the label away: {listing(names)}. To use such a column, --keep it."
    return [notice] if names else []


def _giving_away(sample: Sample) -> dict[str, str]:
    table = sample.table
    places = sample.labels.positions(np.random.default_rng(0)) * max(len(sample.labels) / MAX_ROWS, 1)
    rows = np.flatnonzero(places < 1)
    labels, half = sample.labels.take(rows), (places[rows] < 0.5).astype(np.int64)

    def reason(v: int) -> str | None:
        n_codes = table.variables[v].n_codes
        counts = class_counts(half * n_codes + table.codes[v, rows], 2 * n_codes, labels).reshape(
            2, n_codes, -1
        )
        if n_filled := _classes_that_fill(counts.sum(axis=0)):
            return f"{LEAK}it is filled for {'one class' if n_filled == 1 else 'some classes'} only"
        # On a small table most fine codes are met in one half only, so the bins are tried as well.
        binned = np.add.reduceat(counts, table.variables[v].bin_starts, axis=1)
        quality = max((_auc(a, b) + _auc(b, a)) / 2 for a, b in (counts, binned))
        return f"{LEAK}alone it gives the label away (AUC {quality:.3f})" if quality >= LEAK_AUC else None

    parts = parallel_map(
        lambda part: [reason(v) for v in range(part.start, part.stop)], slices(len(table.variables), 64)
    )
    reasons = (why for part in parts for why in part)
    return {variable.name: why for variable, why in zip(table.variables, reasons, strict=True) if why}


def _is_gap(variable: Variable) -> bool:
    return isinstance(variable, Dated) and variable.measure == "gap"


def _classes_that_fill(counts: Index) -> int:
    """Return how many classes have a column filled, if it is blank for all the others; else 0."""
    filled, sizes = counts[1:].sum(axis=0), counts.sum(axis=0)
    full = (filled >= 0.8 * sizes) & (sizes > 0)
    others = sizes[~full].sum()
    # Beside a very rare class, any column is filled for the other almost only. The rare one must lack it too.
    blank_for_others = others >= 20 and filled[~full].sum() <= 0.05 * others
    return int(full.sum()) if blank_for_others and filled[full].sum() >= max(20, 0.995 * filled.sum()) else 0


def _auc(learn: Index, test: Index) -> float:
    """The mean AUC on one half of the rows, of each code's class rates in the other half."""
    sizes = learn.sum(axis=1, keepdims=True)
    order = np.argsort((learn + learn.sum(axis=0) / max(sizes.sum(), 1)) / (sizes + 1), axis=0, kind="stable")
    hits = np.take_along_axis(test, order, axis=0)
    misses = test.sum(axis=1)[order] - hits
    pairs = hits.sum(axis=0) * misses.sum(axis=0)
    won = (hits * (np.cumsum(misses, axis=0) - misses / 2)).sum(axis=0)
    enough = (hits.sum(axis=0) >= 5) & (misses.sum(axis=0) >= 5)
    return float((won[enough] / pairs[enough]).mean()) if enough.any() else 0.5
