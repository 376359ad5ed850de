"""Binarization: from raw columns to small integer codes, and from codes to the papers' binary matrix."""
