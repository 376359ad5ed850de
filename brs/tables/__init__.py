"""Reading tables in blocks, turning their cells into numbers and words, and writing scores."""
