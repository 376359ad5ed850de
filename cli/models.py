"""Finding the model that a command names, and `brs promote` and `brs rollback`."""

from pathlib import Path
from typing import TYPE_CHECKING

from brs.cli.console import say, short

if TYPE_CHECKING:
    from brs.model import Model


def find_model(reference: str) -> "Model":
    """A model folder, a registered name, or a `models:/` URI. Only the last two import MLflow."""
    from brs.store.folder import MANIFEST, load_model

    path = Path(reference).expanduser()
    is_path = "/" in reference or (path / MANIFEST).exists() or any(path.glob(f"*/{MANIFEST}"))
    if is_path and not reference.startswith("models:/"):
        return load_model(path)
    from brs.tasks.registry import load_registered

    return load_registered(reference)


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
