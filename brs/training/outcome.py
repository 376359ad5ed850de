"""What a training run leaves for one target: the model to save, and how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from brs.arrays import Index
from brs.evaluation.delong import auc_standard_error, placements
from brs.evaluation.metrics import auc
from brs.evaluation.profit import Campaign, Stakes
from brs.evaluation.thinning import Thinned, thin
from brs.model import Model
from brs.models.catalog import COMMITTEE
from brs.selection.select import Selection
from brs.training.assembly import assemble, centred, used_variables
from brs.training.fitting import Fitted
from brs.training.problem import Problem
from brs.training.validation import Candidate, choose, validate

CHANCE_Z = 3.0  # The best of several models is judged, so the bar is above the usual 2.
SIZEABLE_CLASS = 20
NOTHING_LEARNT = "Nothing was learnt: the validated AUC is within chance of 0.5. Do not act on these scores."
TESTED_SCORES = 500_000
MIN_TESTED_ROWS = 50_000
DESCRIBED_ROWS = 100_000


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    selections: tuple[Selection, ...]
    candidates: tuple[Candidate, ...]
    chosen: Candidate
    model: Model
    campaign: Campaign | None

    @cached_property
    def tested(self) -> Thinned:
        """The judged rows that tests of significance use: all of them, unless the table is tall."""
        labels = self.problem.judged_labels
        return thin(labels, max(TESTED_SCORES // labels.n_classes, MIN_TESTED_ROWS))

    @cached_property
    def auc_error(self) -> float:
        """The standard error of the saved model's validated AUC."""
        labels, scores = self.tested.labels, self.chosen.probabilities[self.tested.rows]
        return auc_standard_error(labels, scores, self.model.classes.positive)

    @cached_property
    def learnt_something(self) -> bool:
        """Whether the saved model's validated AUC is clearly above one half."""
        labels = self.tested.labels
        sizeable = np.flatnonzero(labels.counts() >= SIZEABLE_CLASS).tolist()
        if self.model.classes.positive is not None or len(sizeable) in (0, labels.n_classes):
            return self.chosen.metrics.auc - 0.5 > CHANCE_Z * self.auc_error
        # The AUC of a class of a few rows is noise, and would drown what was learnt about the others.
        scores = self.chosen.probabilities[self.tested.rows]
        placed = [placements(labels, scores, k) for k in sizeable]
        return sum(own.auc - 0.5 for own in placed) > CHANCE_Z * sum(own.variance**0.5 for own in placed)

    @cached_property
    def used(self) -> Index:
        """Where the saved model's variables are in the problem's table."""
        return used_variables(self.problem, self.selections)

    def periods(self) -> pd.DataFrame:
        """With a time column: each validated period's rows and the saved kind of model's AUC on them."""
        records, positive = [], self.model.classes.positive
        for fold in self.problem.folds:
            if fold.period is not None:
                some = thin(self.problem.sample.labels.take(fold.held_out), DESCRIBED_ROWS)
                rows = self.problem.among_judged(replace(fold, held_out=fold.held_out[some.rows]))
                y, weights, scores = some.labels.y, some.labels.weights, self.chosen.probabilities[rows]
                rate = np.nan if positive is None else np.average(y == positive, weights=weights)
                quality, error = (
                    auc(y, scores, positive, weights),
                    auc_standard_error(some.labels, scores, positive),
                )
                records.append((fold.period, len(fold.held_out), rate, quality, error))
        return pd.DataFrame(records, columns=["period", "rows", "positive_rate", "auc", "standard_error"])


def conclude(
    problem: Problem,
    selections: tuple[Selection, ...],
    fitted: Sequence[Fitted],
    models: Sequence[str],
    stakes: Stakes | None = None,
) -> Outcome:
    """Validate every model and the committee, and assemble the one to save."""
    candidates = validate(problem, fitted, committee=COMMITTEE in models)
    chosen = choose(candidates)
    model, campaign = assemble(problem, selections, chosen, stakes)
    model = centred(problem, selections, model)
    return Outcome(problem, selections, candidates, chosen, model, campaign)
