"""Taking turns with the other brs processes that share `BRS_HOME`. A lock dies with its holder."""

import hashlib

from filelock import FileLock

from brs.home import home_folder


def lock(kind: str, name: str) -> FileLock:
    return FileLock(home_folder("locks") / f"{kind}-{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock")
