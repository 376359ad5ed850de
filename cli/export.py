"""`brs export`."""


def export(model: str, /) -> None:
    """Print a model as one SELECT."""
    raise NotImplementedError
