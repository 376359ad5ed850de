"""Writing a file so that readers see the old one or the whole new one, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from brs.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a destination that cannot be created, before any time is spent on its contents."""
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir():
        raise InputError(f"Cannot write {path}: {parent} is a file, not a folder.")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: no permission to write in {parent}.")


def scratch_beside(path: Path) -> Path:
    """A hidden name on the same file system as `path`, so that it can be renamed into place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.parent / f".{secrets.token_hex(6)}-{path.name}"


@contextmanager
def atomic_path(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` if the block ends without an error.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    path = path.resolve()
    scratch = scratch_beside(path)
    try:
        scratch.touch(mode)
        if path.exists():
            scratch.chmod(path.stat().st_mode & 0o777 | 0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
