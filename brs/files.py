"""Writing a file so that readers see the old one or the whole new one, never a part.

Scratch files are locked while in use. The system frees a lock however its process ends, so whoever next
makes a scratch file in the same folder can tell what a killed process left from what a living one needs.
"""

import errno
import os
import re
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from brs.errors import InputError

_SCRATCH = re.compile(r"\.brs-[0-9a-f]{12}-.*", re.S)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFull(OSError):
    """A write failed for lack of room. The message names the place."""


def check_writable(path: Path) -> None:
    """Refuse a destination that cannot be created, before any time is spent on its contents."""
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir():
        raise InputError(f"Cannot write {path}: {parent} is a file, not a folder.")
    if not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: no permission to write in {parent}.")


@contextmanager
def held_scratch(beside: Path, mode: int = 0o777, *, folder: bool = True) -> Iterator[Path]:
    """Yield a new hidden folder or file. Unless it is renamed, it is removed afterwards."""
    beside.parent.mkdir(parents=True, exist_ok=True)
    _clear_abandoned(beside.parent)
    while True:
        # It ends as the destination does, and is short enough for any file system.
        scratch = beside.with_name(f".brs-{secrets.token_hex(6)}-{beside.name[-50:]}")
        with ExitStack() as held:
            held.callback(_remove, scratch)
            (scratch.mkdir if folder else scratch.touch)(mode)
            try:
                held.enter_context(_locked(scratch))
            except (BlockingIOError, FileNotFoundError):
                continue  # Another writer took it for abandoned in the instant before it was locked.
            except OSError:
                pass  # Where nothing can be locked, nothing is cleared either.
            yield scratch
            return


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a temporary folder that only this user can read."""
    with held_scratch(Path(tempfile.gettempdir(), "tables"), 0o700) as folder:
        yield folder


@contextmanager
def needing_room(place: object, remedy: str = "Free some space.") -> Iterator[None]:
    """Turn the system's or a library's word for a full disk into one that names the place."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise DiskFull(f"Cannot write {place}: {os.strerror(error.errno)}. {remedy}") from None


@contextmanager
def needing_scratch_room() -> Iterator[None]:
    with needing_room(f"in {tempfile.gettempdir()}", "Free some space, or set TMPDIR to another folder."):
        yield


@contextmanager
def atomic_path(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` if the block ends without an error.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    path = path.resolve()
    with (
        needing_room(path, "It is as it was. Free some space."),
        held_scratch(path, mode, folder=False) as scratch,
    ):
        if path.exists():
            scratch.chmod(path.stat().st_mode & 0o777 | 0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    if sys.platform == "win32":
        raise OSError("no advisory locks")
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        path.lstat()  # Whoever held the lock before may have removed it.
        yield
    finally:
        os.close(descriptor)


def _clear_abandoned(folder: Path) -> None:
    for path in folder.glob(".brs-*"):
        if _SCRATCH.fullmatch(path.name):
            with suppress(OSError), _locked(path):
                _remove(path)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
