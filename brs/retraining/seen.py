"""Which of a table's rows a model was fitted on, from digests that say nothing else about them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from brs.binning.variables import moves_with_the_clock
from brs.model import Model
from brs.tables.digests import BLANK, Digests, absorb

DISTINCT = 0.98  # Below this share of distinct rows, a table is coarse.


@dataclass(frozen=True)
class Seen:
    """Sorted digests of a model's training rows."""

    contents: Digests  # Of what the model sees of a row, so a new column or file format changes none.
    keys: Digests  # Of the groups or ids.
    coarse: bool  # Whether different customers often look alike, as in a table of a few categories.

    @classmethod
    def of(cls, contents: Digests, keys: Digests | None) -> "Seen":
        known = np.empty(0, np.uint64) if keys is None else np.sort(keys[keys != BLANK])
        distinct = np.count_nonzero(np.diff(np.sort(contents))) + 1
        return cls(np.sort(_numbered(contents)), known, bool(distinct < DISTINCT * len(contents)))

    def new_contents(self, contents: Digests, *, grouped: bool) -> NDArray[np.bool_]:
        """In a coarse table, if training had three rows alike and there are now five, the last two are new.

        In any other they are copies. Unless an id kept them in one fold, the challenger has seen them too.
        """
        if self.coarse:
            return ~_among(_numbered(contents), self.contents)
        ordered = np.sort(contents)
        copied = ordered[:0] if grouped else ordered[1:][np.diff(ordered) == 0]
        return ~_among(_as_first(contents), self.contents) & ~_among(contents, copied)

    def new_keys(self, keys: Digests) -> NDArray[np.bool_]:
        return ~_among(keys, self.keys)

    def save(self, path: Path) -> None:
        np.savez(path, contents=self.contents, keys=self.keys, coarse=self.coarse)

    @classmethod
    def load(cls, path: Path) -> "Seen":
        with np.load(path, allow_pickle=False) as stored:
            return cls(stored["contents"], stored["keys"], bool(stored["coarse"]))


def content_digests(model: Model, codes: Iterable[NDArray[np.uint16]], n_rows: int) -> Digests:
    """A digest per row, from the codes of each of the model's variables."""
    digests = np.zeros(n_rows, np.uint64)
    for variable, own in zip(model.variables, codes, strict=True):
        if not moves_with_the_clock(variable):
            absorb(digests, own)
    return digests


def _numbered(digests: Digests) -> Digests:
    """Make equal digests distinct, by mixing in how many of them came before."""
    order = np.argsort(digests, kind="stable")
    ordered = digests[order]
    absorb(ordered, (np.arange(len(order)) - np.searchsorted(ordered, ordered)).view(np.uint64))
    out = np.empty_like(digests)
    out[order] = ordered
    return out


def _as_first(digests: Digests) -> Digests:
    out = digests.copy()
    absorb(out, np.zeros(len(out), np.uint64))
    return out


def _among(digests: Digests, known: Digests) -> NDArray[np.bool_]:
    if not len(known):
        return np.zeros(len(digests), np.bool_)
    return np.asarray(known.take(np.searchsorted(known, digests), mode="clip") == digests)
