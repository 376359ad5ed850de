"""Thin Prefect tasks over the library, and all access to MLflow."""

import os

from brs.home import keep_private

keep_private()
# MLflow's own seven retries wait four minutes for a server that has gone down.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")
