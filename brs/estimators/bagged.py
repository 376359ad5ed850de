"""What the four bagged estimators share: out-of-bag error and permutation importance."""

import numpy as np

from brs.estimators.base import Classifier
from brs.evaluation.importance import importance_table
from brs.models.scorer import Findings


class BaggedClassifier(Classifier):
    """Fitted with `importance=True`, it has:

    Attributes
    ----------
    oob_error_ : the error rate when each row is classified by the members that did not see it.
    importances_ : each feature's out-of-bag permutation importance, as a z-score.
    importance_table_ : the features ranked by it; `head(20)` is the slides' table.
    """

    def _record(self, findings: Findings) -> None:
        for name in ("oob_error_", "importance_table_", "importances_"):
            if hasattr(self, name):  # From an earlier fit.
                delattr(self, name)
        if "m" in findings.chosen:
            self.max_features_, self.search_ = findings.chosen["m"], dict(findings.search)
        if findings.drops is not None:
            names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(self.n_features_in_)])
            drops = np.full((len(findings.drops), len(names)), np.nan)
            drops[:, self._input_of_feature()[: findings.drops.shape[1]]] = findings.drops
            self.oob_error_ = findings.oob_error
            self.importance_table_ = importance_table(drops, names)
            self.importances_ = self.importance_table_["z"].sort_index().to_numpy()

    def _input_of_feature(self) -> np.ndarray:
        return np.arange(self.n_features_in_)
