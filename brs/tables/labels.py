"""Targets: from a column or a KDD Cup labels file to class numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from brs.errors import InputError, as_cell, listing, suggestion
from brs.tables.cells import BLANKS, fold
from brs.tables.numbers import number_text, spelled_numbers
from brs.tables.text import read_text

Label = bool | int | float | str

MAX_CLASSES = 100
MAX_SPELLINGS = 100 * MAX_CLASSES  # Beyond them, merging spellings would only delay the refusal.
UNLABELLED = -1
_YES_AND_NO = {"1": ("0", "-1"), "yes": ("no",), "y": ("n",), "t": ("f",)}  # True and false are 1 and 0.


@dataclass(frozen=True)
class Classes:
    """A target's classes, sorted as scikit-learn sorts them."""

    labels: tuple[Label, ...]
    positive: int | None  # An index into `labels`; None when there are more than two.

    @property
    def positive_label(self) -> Label | None:
        return None if self.positive is None else self.labels[self.positive]

    def encode(self, text: pa.Array, name: str) -> NDArray[np.int32]:
        """Class numbers, with `UNLABELLED` for blanks. A value that is no class is refused."""
        spellings = text.dictionary_encode()
        written = spellings.dictionary.to_pylist()
        number = {key: i for i, key in enumerate(label_keys(self.labels))} | {"": UNLABELLED}
        keys = label_keys(written)
        unknown = [spelling for spelling, key in zip(written, keys, strict=True) if key not in number]
        if unknown:
            raise InputError(
                f"{name!r} holds {as_cell(listing(unknown))}; the classes are {listing(self.labels, 12)}."
            )
        return np.array([number[key] for key in keys], np.int32)[spellings.indices.to_numpy()]


@dataclass(frozen=True)
class Target:
    name: str
    classes: Classes
    y: NDArray[np.int32]  # A class number per row, or `UNLABELLED`.

    def preferring(self, positive: Label | None) -> "Target":
        """This target with `positive` as its positive class, if that is one of its two classes."""
        keys, (key,) = label_keys(self.classes.labels), label_keys(["" if positive is None else positive])
        if len(keys) != 2 or key not in keys:
            return self
        return Target(self.name, Classes(self.classes.labels, keys.index(key)), self.y)


def label_keys(labels: Sequence[Label]) -> list[str]:
    """What makes labels equal: `Yes` and `yes `, or `1`, `+1` and `1.0`. A blank gives ""."""
    folded = fold(pa.array([str(label) for label in labels], pa.string()))
    pairs = zip(folded.to_pylist(), spelled_numbers(folded, ".").tolist(), strict=True)
    return [
        "" if word in BLANKS else word if np.isnan(value) else number_text(value) for word, value in pairs
    ]


def affirmative_class(labels: Sequence[Label]) -> int | None:
    """Return which of two labels is 1, yes or true, if the other is its opposite."""
    keys = label_keys(labels)
    return next((k for k in (0, 1) if keys[1 - k] in _YES_AND_NO.get(keys[k], ())), None)


def is_blank(text: pa.Array) -> NDArray[np.bool_]:
    return pc.is_in(fold(text), pa.array(BLANKS)).to_numpy(zero_copy_only=False)


def read_target(name: str, text: pa.Array, positive: Label | None = None) -> Target:
    """Find the classes in a target's text. The positive one is `positive`, else 1 or yes, else the rarer."""
    counts = text.value_counts()
    if len(counts) > MAX_SPELLINGS:
        raise _too_many(name, len(counts))
    written = counts.field("values").to_pylist()
    spellings: dict[str, Counter[str]] = {}
    for spelling, key, count in zip(
        written, label_keys(written), counts.field("counts").to_pylist(), strict=True
    ):
        if key:
            spellings.setdefault(key, Counter())[spelling.strip()] += count
    keys = list(spellings)
    _check_kind(name, keys)
    commonest = [min(seen, key=lambda s: (-seen[s], s)) for seen in spellings.values()]
    sizes = dict(sorted(zip(_typed(commonest, keys), (s.total() for s in spellings.values()), strict=True)))
    lonely = [label for label, size in sizes.items() if size < 2]
    if lonely:
        raise InputError(
            f"The target {name!r} has only 1 sample of class {as_cell(listing(lonely))}, and a class needs "
            "two rows to be validated. Merge such classes, or blank their labels."
        )
    classes = Classes(tuple(sizes), _positive(name, sizes, positive))
    return Target(name, classes, classes.encode(text, name))


def read_labels_file(path: Path) -> pa.Array:
    """One label per line, with no header."""
    if not path.is_file():
        raise InputError(f"Cannot read the labels file {path}: there is no such file.")
    lines = "".join(read_text(path, 1 << 22)).rstrip().splitlines()
    return pa.array(lines, pa.string())


def _check_kind(name: str, keys: list[str]) -> None:
    if not keys:
        raise InputError(f"The target {name!r} is blank in every row.")
    if len(keys) == 1:
        raise InputError(f"The target {name!r} has only one class, {keys[0]!r}. At least two are needed.")
    if len(keys) > 2 and all(re.fullmatch(r"-?\d[\d.e+-]*", key) for key in keys) and "." in "".join(keys):
        raise InputError(
            f"The target {name!r} is continuous ({as_cell(listing(keys, 3))}). brs predicts classes."
        )
    if len(keys) > MAX_CLASSES:
        raise _too_many(name, len(keys))


def _too_many(name: str, count: int) -> InputError:
    return InputError(
        f"The target {name!r} has {count:,} distinct values, and the limit is {MAX_CLASSES} classes. "
        "Is it a continuous quantity or an id?"
    )


def _typed(spellings: list[str], keys: list[str]) -> Sequence[Label]:
    if all(spelling.lower() in ("true", "false") for spelling in spellings):
        return [key == "1" for key in keys]
    if all(re.fullmatch(r"[-+]?(0|[1-9]\d*)(\.0*)?", spelling) for spelling in spellings):
        return [int(key) for key in keys]
    return spellings


def _positive(name: str, sizes: dict[Label, int], positive: Label | None) -> int | None:
    labels = list(sizes)
    if positive is None and len(labels) == 2:
        affirmative = affirmative_class(labels)
        return int(sizes[labels[1]] <= sizes[labels[0]]) if affirmative is None else affirmative
    if positive is None:
        return None
    if len(labels) > 2:
        raise InputError(f"A positive class applies to two classes, but {name!r} has {len(labels)}.")
    keys, (key,) = label_keys(labels), label_keys([positive])
    if key not in keys:
        raise InputError(f"{name!r} has no class {positive!r}. {suggestion(str(positive), map(str, labels))}")
    return keys.index(key)
