"""The steps of a training run, which the Prefect flow and `PropensityClassifier` both call."""
