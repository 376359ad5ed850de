"""The final models. Each has a `fit` that returns a `Scorer`, and a line in `catalog.py`."""
