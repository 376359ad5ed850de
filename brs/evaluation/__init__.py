"""Measures of a model's scores, and tests of the differences between models."""
