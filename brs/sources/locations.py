"""Telling paths from URLs. This module imports nothing heavy: a job file is checked with it."""

import re


def is_url(location: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://|\$\{", location))


def refuse_password(location: str) -> str:
    return location
