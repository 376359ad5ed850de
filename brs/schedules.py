"""Checking a job's schedule when its file is read, long before Prefect would."""

from datetime import datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError


def checked_cron(line: str) -> str:
    try:
        if len(line.split()) != 5:  # Libraries disagree on where a sixth field, for seconds, goes.
            raise CronSimError("it needs five fields")
        CronSim(line, datetime(2000, 1, 1))
    except CronSimError as error:
        raise ValueError(
            f"The schedule {line!r} is not a cron line ({error}). '0 6 * * 1' is every Monday at 6:00."
        ) from None
    return line


def checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"There is no time zone {name!r}. Examples: UTC, Europe/Paris.") from None
    return name
