"""Between a model's frozen dataclasses and plain JSON, arrays and bytes."""

from dataclasses import dataclass, field, fields
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The only classes that a model folder can name. The keys and the classes' fields are the stored format.
KINDS = {
    "model": "brs.model.Model",
    "baseline": "brs.model.Baseline",
    "record": "brs.training.record.Record",
    "time_span": "brs.training.record.TimeSpan",
    "bag": "brs.model.Bag",
    "fold": "brs.model.FoldModel",
    "classes": "brs.tables.labels.Classes",
    "numeric": "brs.binning.variables.Numeric",
    "categorical": "brs.binning.variables.Categorical",
    "dated": "brs.binning.dated.Dated",
    "date_column": "brs.binning.dated.DateColumn",
    "date_style": "brs.tables.dates.DateStyle",
    "recency": "brs.binning.recency.Recency",
    "bin_layout": "brs.binning.matrix.BinLayout",
    "linear": "brs.selection.ridge.Linear",
    "stack": "brs.models.stack.Stack",
    "encoding": "brs.models.encodings.Encoding",
    "bin_linear": "brs.models.rlr.BinLinear",
    "boosted": "brs.models.logitboost.Boosted",
    "trees": "brs.models.tree_scoring.Trees",
    "forest": "brs.models.bitset_forest.Forest",
    "bin_forest": "brs.models.binary_rf.BinForest",
    "member": "brs.models.ensemble.Member",
    "logits": "brs.models.rmnl.Logits",
    "bayes": "brs.models.rnb.Bayes",
    "tree": "brs.models.threshold_forest.Tree",
    "threshold_forest": "brs.models.threshold_forest.ThresholdForest",
    "index_forest": "brs.models.rf.IndexForest",
    "margins": "brs.models.kernel_machine.Margins",
    "kernel_machine": "brs.models.kernel_machine.KernelMachine",
    "encoded_machine": "brs.models.svm.EncodedMachine",
    "smoothed": "brs.models.smoother.Smoothed",
}
_KIND_OF = {path: kind for kind, path in KINDS.items()}


def kind_of(value: object) -> str:
    return _KIND_OF[f"{type(value).__module__}.{type(value).__name__}"]


@dataclass
class Packer:
    """Collects what JSON cannot hold. Arrays of one dtype are joined, so that thousands load as one."""

    blobs: list[bytes] = field(default_factory=list)
    _pieces: dict[str, list[NDArray[Any]]] = field(default_factory=dict)
    _sizes: dict[str, int] = field(default_factory=dict)

    def pack(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            dtype = value.dtype.name
            start = self._sizes.get(dtype, 0)
            self._pieces.setdefault(dtype, []).append(value.ravel())
            self._sizes[dtype] = start + value.size
            return {"array": dtype, "start": start, "shape": list(value.shape)}
        if isinstance(value, bytes):
            self.blobs.append(value)
            return {"blob": len(self.blobs) - 1}
        if isinstance(value, tuple):
            return [self.pack(item) for item in value]
        if value is None or isinstance(value, str | int | float):
            return value
        return {"is": kind_of(value)} | {f.name: self.pack(getattr(value, f.name)) for f in fields(value)}

    def arrays(self) -> dict[str, Any]:
        return {dtype: np.concatenate(pieces) for dtype, pieces in self._pieces.items()}


def unpack(node: Any, arrays: dict[str, NDArray[Any]], blobs: list[bytes]) -> Any:
    if isinstance(node, list):
        return tuple(unpack(item, arrays, blobs) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        size = int(np.prod(node["shape"]))
        return arrays[node["array"]][node["start"] : node["start"] + size].reshape(node["shape"])
    if "blob" in node:
        return blobs[node["blob"]]
    module, _, name = KINDS[node["is"]].rpartition(".")
    values = {key: unpack(value, arrays, blobs) for key, value in node.items() if key != "is"}
    return getattr(import_module(module), name)(**values)
