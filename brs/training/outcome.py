"""What a training run leaves for one target: the model to save, and how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from brs.arrays import Index
from brs.evaluation.delong import auc_standard_error, placements
from brs.evaluation.metrics import auc
from brs.evaluation.profit import Campaign, Stakes
from brs.evaluation.reliance import Reliance, measure_reliance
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
    reliance: Reliance
    used: Index  # Where the saved model's variables are in the problem's table.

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

    def periods(self) -> pd.DataFrame:
        """With a time column: each validated period's rows and rate, and the AUC on those held out."""
        problem, positive, records = self.problem, self.model.classes.positive, []
        for period in sorted({fold.period for fold in problem.folds if fold.period is not None}):
            assert problem.timeline
            rows, held = (
                np.flatnonzero(p == period) for p in (problem.periods, problem.periods[problem.judged])
            )
            some = thin(problem.judged_labels.take(held), DESCRIBED_ROWS)
            scores = self.chosen.probabilities[held[some.rows]]
            records.append(
                (
                    problem.timeline.describe(rows),
                    len(rows),
                    len(held),
                    np.nan if positive is None else problem.sample.labels.take(rows).rates()[positive],
                    auc(some.labels.y, scores, positive, some.labels.weights),
                    auc_standard_error(some.labels, scores, positive),
                )
            )
        columns = ["period", "rows", "validated_rows", "positive_rate", "auc", "standard_error"]
        return pd.DataFrame(records, columns=columns)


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
    used, variables = used_variables(problem, selections), problem.sample.table.variables
    reliance = measure_reliance(problem, chosen, used)
    place = {name: i for i, name in enumerate(reliance.columns)}
    used = used[np.argsort([place.get(variables[v].columns[0], len(place)) for v in used], kind="stable")]
    model, campaign = assemble(problem, used, chosen, stakes)
    model = centred(problem, used, model)
    return Outcome(problem, selections, candidates, chosen, model, campaign, reliance, used)
