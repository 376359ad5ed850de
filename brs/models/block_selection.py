"""Wrapper selection for MNL, over blocks of features that the user names."""

from collections.abc import Mapping

import numpy as np

from brs.arrays import Index
from brs.evaluation.importance import Judge
from brs.models.ensemble import Learner, Member
from brs.threads import parallel_map

FOLDS = 5


def fit_with_blocks(
    learner: Learner, blocks: Mapping[str, Index], rng: np.random.Generator
) -> tuple[Member, list[str], dict[str, float]]:
    """Start from the features in no block, and add the best block while cross-validated wPCC rises.

    Returns the model on all rows, the chosen blocks, and the wPCC of each combination that was tried.
    """
    design, labels = learner.design, learner.labels
    base = np.setdiff1d(
        np.arange(design.n_features), np.concatenate([np.empty(0, np.int64), *blocks.values()])
    )
    fold_of_row, judge = labels.folds(FOLDS, rng), Judge(labels)
    tried: dict[str, float] = {}

    def features(names: list[str]) -> Index:
        return np.unique(np.concatenate([base, *(blocks[name] for name in names)]))

    def quality(names: list[str]) -> float:
        logits = np.empty((labels.n_classes, len(labels)), np.float32)

        def hold_out(fold: int) -> None:
            held = fold_of_row == fold
            member = learner.fit(features(names), (~held | held.all()).astype(np.int64))
            logits[:, held] = member.logits(design.take(np.flatnonzero(held)))

        parallel_map(hold_out, np.unique(fold_of_row))
        return tried.setdefault(" + ".join(names) or "base", judge(logits))

    chosen: list[str] = []
    best = quality(chosen) if len(base) and blocks else -np.inf
    while options := {name: quality([*chosen, name]) for name in blocks if name not in chosen}:
        name = max(options, key=options.__getitem__)
        if options[name] <= best:
            break
        chosen, best = [*chosen, name], options[name]
    return learner.fit(features(chosen), np.ones(len(labels), np.int64)), chosen, tried
