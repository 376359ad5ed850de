"""Prefect's server, which here repeats a request that found SQLite busy.

Prefect answers such a request with 503, as one to try again. Its clients do so, but its forms do not.
"""

import asyncio
import random

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ATTEMPTS = 30
BUSY = 503


def create_app() -> ASGIApp:
    from prefect.server.api.server import create_app as create_prefect

    app = create_prefect()

    async def patient(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        body = await Request(scope, receive).body()
        for attempt in range(1, ATTEMPTS + 1):
            if await _answer(app, scope, body, receive, send, final=attempt == ATTEMPTS):
                return
            await asyncio.sleep(random.uniform(0, 0.02 * attempt))

    return patient


async def _answer(
    app: ASGIApp, scope: Scope, body: bytes, receive: Receive, send: Send, *, final: bool
) -> bool:
    """Run a request once, and return whether its answer was sent. Only a `final` one may be "busy"."""
    unread: list[Message] = [{"type": "http.request", "body": body}]
    withheld = False

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    async def forward(message: Message) -> None:
        nonlocal withheld
        withheld = withheld or (message.get("status") == BUSY and not final)
        if not withheld:
            await send(message)

    try:
        await app(dict(scope), replay, forward)
    except Exception:
        if not withheld:  # The database's error is raised again after it has been answered.
            raise
    return not withheld
