"""`brs up`, `brs trigger` and `brs status`."""


def up(*jobs: str) -> None:
    """Serve jobs."""
    raise NotImplementedError


def trigger(name: str, /) -> None:
    """Start a run."""
    raise NotImplementedError


def status() -> None:
    """Show each job."""
    raise NotImplementedError
