"""The text of a location: a path or a URL, in which `${...}` may stand for what must not be written down.

This module imports nothing heavy: a job file is checked with it.
"""

import re
from pathlib import Path
from urllib.parse import unquote

REFERENCE = re.compile(r"\$\{(?:secret:(?P<secret>[\w.-]+)|(?P<variable>[A-Za-z_]\w*))\}")
MASK = "\0"

# The password runs to the last @, since people leave its slashes and @ unescaped. A port is no password.
_PASSWORD = re.compile(r"(?!https?://[^:/]*:\d+/)[^/]*://[^:/?]*:(?!\d+(?:/[^@]*)?\?)(.+)@", re.I | re.S)
_TOKEN_AS_USER = re.compile(r"https?://([^:/?]+):?@", re.I)
_SECRET_OPTION = re.compile(
    r"[?&;=]\s*(?:[\w.-]*(?:password|passwd|pwd|secret|token|signature|(?:api|access|account|secret)[_-]?key)"
    r"|pass|sig|key|auth)=([^&;]+)",
    re.I,
)
_RELATIVE_SQLITE = re.compile(r"(sqlite(?:\+\w+)?:///)(?!/|:memory:|file:|\$\{|\?)(.+)")


def is_url(location: str) -> bool:
    """Whether this is a URL, or starts with a reference and so may turn out to be one."""
    return bool(re.match(r"[A-Za-z][\w+.-]+://|\$\{", location))


def masked(location: str) -> str:
    """The location with its references blanked out, so that their colons are not taken for a URL's."""
    return REFERENCE.sub(lambda reference: MASK * len(reference[0]), location)


def credentials(url: str) -> list[str]:
    """The passwords and tokens in a URL."""
    logins = [found[1] for pattern in (_PASSWORD, _TOKEN_AS_USER) if (found := pattern.match(url))]
    return logins + _SECRET_OPTION.findall(unquote(url[url.find("?") :]) if "?" in url else "")


def refuse_password(location: str) -> str:
    """A validator. Settings are stored and shown by Prefect and MLflow, so they may hold no credential."""
    if is_url(location) and any(found.strip(MASK) for found in credentials(masked(location))):
        raise ValueError(
            "A URL holds a password or token, which would be stored with every run. In its place write "
            "${NAME} for an environment variable (in a shell, within single quotes), or "
            "${secret:block-name} for a Prefect secret."
        )
    return location


def anchored_url(url: str, folder: Path) -> str:
    """The URL with a relative SQLite path taken from `folder`. Any other URL is returned as it is."""
    found = _RELATIVE_SQLITE.fullmatch(url)
    if not found:
        return url
    base, rest = (Path.home(), found[2][2:]) if found[2].startswith("~/") else (folder.absolute(), found[2])
    return f"{found[1]}{base.as_posix().replace('%', '%25').replace('?', '%3F')}/{rest}"
