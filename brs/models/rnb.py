"""Random Naive Bayes: bagged naive Bayes models, each on a random subset of the variables."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats, Index
from brs.binning.matrix import BinLayout
from brs.binning.mdl import mdl_cuts
from brs.binning.table import Codes
from brs.binning.variables import Numeric, Variable
from brs.models.additive import Design
from brs.models.encodings import class_counts
from brs.models.ensemble import Member, grow, vote
from brs.models.naive_bayes import BayesLearner
from brs.models.scorer import Findings, Fitting, log_of
from brs.sample import Labels, Sample
from brs.settings import EnsembleSettings


@dataclass(frozen=True)
class Bayes:
    layout: BinLayout
    members: tuple[Member, ...]

    def logits(self, codes: Codes) -> Floats:
        return log_of(vote(self.members, binned_design(self.layout, codes)))


def fit(fitting: Fitting) -> tuple[Bayes, Findings]:
    sample, count = fitting.sample, fitting.settings.rnb.n_variables
    if count:
        sample = sample.take(np.arange(len(sample.table.variables))[: count * (sample.labels.n_classes - 1)])
    return random_bayes(sample, fitting.settings.rnb, fitting.rng, importance=fitting.settings.importance)


def random_bayes(
    sample: Sample,
    settings: EnsembleSettings,
    rng: np.random.Generator,
    *,
    importance: bool,
    alpha: float = 1.0,
) -> tuple[Bayes, Findings]:
    layout = mdl_layout(sample)
    learner = BayesLearner(binned_design(layout, sample.table.codes), sample.labels, alpha)
    grown = grow(learner, settings, rng)
    return Bayes(layout, grown.members), grown.findings(learner, importance)


def mdl_layout(sample: Sample) -> BinLayout:
    """Numbers cut by MDL, and categories in their own bins."""
    pairs = zip(sample.table.variables, sample.table.codes, strict=True)
    return BinLayout.of(
        sample.table, [mdl_starts(variable, codes, sample.labels) for variable, codes in pairs]
    )


def mdl_starts(variable: Variable, codes: np.ndarray, labels: Labels) -> Index:
    if not isinstance(variable, Numeric):
        return variable.bin_starts
    words = 1 + variable.n_ranges
    cuts = mdl_cuts(class_counts(codes, variable.n_codes, labels)[1:words])
    return np.concatenate([[0, 1], 1 + cuts, np.arange(words, variable.n_codes)])


def binned_design(layout: BinLayout, codes: Codes) -> Design:
    """The design of the first variables of `codes`, as many as the layout has."""
    return Design(layout.bins(codes[: len(layout.usual)]).view(np.uint32), layout.bin_offsets)
