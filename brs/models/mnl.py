"""One multinomial logit, on all variables or on the blocks that a wrapper selects."""

import numpy as np

from brs.models.block_selection import fit_with_blocks
from brs.models.rmnl import Logits, linear_design, logit_learner
from brs.models.scorer import Findings, Fitting


def fit(fitting: Fitting) -> tuple[Logits, Findings]:
    encoding, design = linear_design(fitting.sample, fitting.rng)
    names = [variable.columns[0] for variable in fitting.sample.table.variables]
    # A block's variables that the filter or the binning has removed are simply not there.
    blocks = {
        name: np.flatnonzero(np.isin(names, block)) for name, block in fitting.settings.mnl.blocks.items()
    }
    blocks = {name: block for name, block in blocks.items() if len(block)}
    member, chosen, _ = fit_with_blocks(logit_learner(design, fitting.sample.labels), blocks, fitting.rng)
    return Logits(encoding, design.offsets, (member,)), Findings(
        {"blocks": " + ".join(chosen)} if blocks else {}
    )
