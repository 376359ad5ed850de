"""Where tables come from and scores go: files, object storage and databases."""
