"""The two figures of Nikulin and McLachlan, for one run."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from brs.training.outcome import Outcome

MAX_POINTS = 2000
COLUMNS = 3


def plot_ratios(outcome: Outcome, path: Path) -> None:
    """Figure 1: the bins' MVF ratios, sorted."""
    figure = Figure(figsize=(6.4, 3.6))
    axes = figure.subplots(gridspec_kw={"bottom": 0.14, "left": 0.1, "right": 0.97})
    for number, selection in enumerate(outcome.selections):
        ratios = -np.sort(-selection.ratios[selection.ratios > 0])
        axes.plot(
            np.arange(1, len(ratios) + 1), ratios, "C0", lw=1, alpha=0.6, label=None if number else "one fold"
        )
    axes.set(
        title="Mean-variance filtering",
        xlabel="bins, most stable first",
        ylabel="|mean| / standard deviation",
    )
    axes.set_ylim(bottom=0)
    axes.legend(frameon=False)
    figure.savefig(path, dpi=100)


def plot_models(outcome: Outcome, path: Path) -> None:
    """Figure 2: each model's out-of-fold scores against BinaryRF's, or else against the saved model's."""
    reference = next((c for c in outcome.candidates if c.name == "binary_rf"), outcome.chosen)
    others = [c for c in outcome.candidates if c is not reference]
    y, positive = outcome.problem.judged_labels.y, outcome.model.classes.positive
    rows = np.random.default_rng(0).permutation(len(y))[:MAX_POINTS]
    column = y[rows] if positive is None else positive
    n_columns, n_rows = min(len(others), COLUMNS), -(-len(others) // COLUMNS)
    figure = Figure(figsize=(3.3 * n_columns + 0.8, 3.1 * n_rows + 0.9))
    margins = {
        "left": 0.7 / figure.get_figwidth(),
        "bottom": 0.55 / figure.get_figheight(),
        "top": 1 - 0.5 / figure.get_figheight(),
    }
    grid = figure.add_gridspec(n_rows, n_columns, wspace=0.3, hspace=0.28, right=0.98, **margins)
    for i, candidate in enumerate(others):
        axes = figure.add_subplot(grid[i])
        x, own = reference.probabilities[rows, column], candidate.probabilities[rows, column]
        axes.plot(x, own, ".", ms=2, alpha=0.4)
        axes.plot([0, x.max()], [0, x.max()], "0.5", lw=0.8)
        axes.set(xlabel=reference.name, ylabel=candidate.name)
        axes.locator_params(nbins=4)
    figure.suptitle(f"Out-of-fold probability of the {'true' if positive is None else 'positive'} class")
    figure.savefig(path, dpi=100)
