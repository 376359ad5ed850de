"""Servers that the environment names. This module imports neither Prefect nor MLflow."""

import os
import socket
from contextlib import suppress
from http.client import HTTPException
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import urlopen

from brs.errors import InputError


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def check_reachable(variable: str) -> None:
    """Refuse an address where nothing listens, which the libraries' clients would retry for minutes.

    Any other trouble, such as a login or a certificate, is left to those clients and their settings.
    """
    url = without_login(os.environ.get(variable, ""))
    if not url.startswith(("http://", "https://")):
        return
    with suppress(OSError, HTTPException):
        try:
            urlopen(f"{url.rstrip('/')}/health", timeout=5).close()
        except URLError as error:
            if isinstance(error.reason, ConnectionRefusedError | socket.gaierror):
                raise InputError(
                    f"No server answers at {url}. Start it, or set {variable} to nothing to work locally."
                ) from None
