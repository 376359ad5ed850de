"""MLflow's server behind one login. MLflow finds `create_app` by its entry point in `pyproject.toml`."""

import hmac
import os
from base64 import b64encode

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from brs.deployments.mlflow_server import HEALTH, LOGIN


def create_app() -> ASGIApp:
    """Return MLflow's app, which answers only requests that carry the login by HTTP Basic authentication."""
    from mlflow.server.fastapi_app import app

    expected = b"Basic " + b64encode(os.environ[LOGIN].encode())
    refusal = PlainTextResponse(
        "Log in with the name and password in BRS_HOME/prefect/secret.",
        401,
        {"WWW-Authenticate": 'Basic realm="brs"'},
    )

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        is_open = scope["type"] == "lifespan" or scope["path"] == HEALTH
        if is_open or hmac.compare_digest(Headers(scope=scope).get("authorization", "").encode(), expected):
            await app(scope, receive, send)
        else:
            await refusal(scope, receive, send)

    return guarded
