"""The Prefect flows."""

from brs.home import keep_private

keep_private()
