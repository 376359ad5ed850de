"""The whole method and each of its parts as scikit-learn estimators."""
