"""The RBF SVM, on the columns that MNL gets."""

from dataclasses import dataclass

import numpy as np

from brs.arrays import Floats
from brs.binning.table import Codes
from brs.models.encodings import Encoding
from brs.models.kernel_machine import KernelMachine, fit_machine
from brs.models.rmnl import linear_design
from brs.models.scorer import Findings, Fitting


@dataclass(frozen=True)
class EncodedMachine:
    encoding: Encoding
    machine: KernelMachine

    def logits(self, codes: Codes) -> Floats:
        return self.machine.logits(self.encoding.apply(codes).T.astype(np.float64))


def fit(fitting: Fitting) -> tuple[EncodedMachine, Findings]:
    encoding, design = linear_design(fitting.sample, fitting.rng)
    x = design.values.T.astype(np.float64)
    machine, findings = fit_machine(x, fitting.sample.labels, fitting.settings.svm, fitting.rng)
    return EncodedMachine(encoding, machine), findings
