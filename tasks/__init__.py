"""Thin Prefect tasks over the library, and all access to MLflow."""

from brs.home import keep_private

keep_private()
