"""Balanced random sets, their ridge regressions (RLR), and mean-variance filtering."""
