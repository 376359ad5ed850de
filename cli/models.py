"""Finding the model that a command names, and `brs promote` and `brs rollback`."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from brs.cli.console import say, short

if TYPE_CHECKING:
    from brs.model import Model


class Found(NamedTuple):
    model: "Model"
    title: str  # As in "churn version 3".
    version: int | None


def find_model(reference: str) -> Found:
    """A model folder, a registered name, or a `models:/` URI. Only the last two import MLflow."""
    from brs.store.folder import MANIFEST, load_model

    path = Path(reference).expanduser()
    is_path = "/" in reference or (path / MANIFEST).exists() or any(path.glob(f"*/{MANIFEST}"))
    if is_path and not reference.startswith("models:/"):
        return Found(load_model(path), f"the model in {reference}", None)
    from brs.tasks.registry import load_registered

    model, name, version = load_registered(reference)
    return Found(model, f"{name} version {version}", version)


def promote(name: str, version: int, /) -> None:
    """Make a registered version the champion, which is what `brs score NAME` uses."""
    from brs.tasks import champions

    _announce(name, version, champions.promote(name, version))


def rollback(name: str, /) -> None:
    """Make the previous champion the champion again. Retraining on the same data does not undo this."""
    from brs.tasks import champions

    _announce(name, *champions.roll_back(name))


def _announce(name: str, version: int, folder: Path | None) -> None:
    say(
        f"Version {version} is now the champion of {name}."
        + (f" It is also in {short(folder)}." if folder else "")
    )
