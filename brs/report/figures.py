"""The two figures of Nikulin and McLachlan, for one run, as SVG files."""

import numpy as np

from brs.report.svg import Axis, Chart, sheet
from brs.training.outcome import Outcome

MAX_POINTS = 2000
CURVE_POINTS = 300


def ratios_figure(outcome: Outcome) -> str:
    """Figure 1: the bins' MVF ratios, sorted."""
    title = "Mean-variance filtering, a line per fold"
    folds = [-np.sort(-selection.ratios[selection.ratios > 0]) for selection in outcome.selections]
    chart = Chart(
        title,
        Axis.around("Bins, most stable first", [len(ratios) for ratios in folds]),
        Axis.around("|mean| / standard deviation", np.concatenate(folds)),
    )
    for ratios in filter(len, folds):
        ranks = np.unique(np.geomspace(1, len(ratios), CURVE_POINTS).round().astype(np.int64))
        chart.line(ranks, ratios[ranks - 1], width=0.9)
    return sheet(title, [chart])


def models_figure(outcome: Outcome) -> str:
    """Figure 2: each model's out-of-fold scores against BinaryRF's, or else against the saved model's."""
    reference = next((c for c in outcome.candidates if c.name == "binary_rf"), outcome.chosen)
    y, positive = outcome.problem.judged_labels.y, outcome.model.classes.positive
    rows = np.random.default_rng(0).choice(len(y), min(len(y), MAX_POINTS), replace=False)
    column = y[rows] if positive is None else positive
    x, charts = reference.probabilities[rows, column], []
    for candidate in outcome.candidates:
        if candidate is not reference:
            own = candidate.probabilities[rows, column]
            axes = [Axis.around(c.name, [x.max(), own.max()]) for c in (reference, candidate)]
            chart = Chart(f"{candidate.name} against {reference.name}", *axes)
            chart.cloud(x, own)
            chart.guide([0, axes[0].high], [0, axes[0].high])
            charts.append(chart)
    return sheet(f"Out-of-fold probability of the {'true' if positive is None else 'positive'} class", charts)
