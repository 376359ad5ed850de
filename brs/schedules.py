"""Checking a job's schedule when its file is read. `brs up` then has Prefect check its cron lines."""

from zoneinfo import ZoneInfo


def not_cron(line: str) -> str:
    return f"The schedule {line!r} is not a cron line that ever runs. '0 6 * * 1' is every Monday at 6:00."


def checked_cron(line: str) -> str:
    # Libraries disagree on where a sixth field, for seconds, goes.
    if len(line.split()) != (1 if line.startswith("@") else 5):
        raise ValueError(f"{not_cron(line)} It has five fields, or is a word such as @daily.")
    return line


def checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"There is no time zone {name!r}. Examples: UTC, Europe/Paris.") from None
    return name
