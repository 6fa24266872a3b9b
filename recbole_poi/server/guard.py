"""What a request must pass before it reaches the application: its host, its token and its size."""

import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 256 * 1024
# These tell nothing of anyone's visits.
_OPEN_PATHS = ("/", "/docs", "/openapi.json", "/health", "/plotly.js")
_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}


def is_loopback(host: str) -> bool:
    """Return whether a name or an address can only mean this machine."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """Without a token, only requests addressed to loopback pass, which stops DNS rebinding."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            await refusal(scope, receive, send)
            return
        received = 0

        async def within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, f"A request holds at most {MAX_BODY_BYTES:,} bytes.")
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        await self._app(scope, within_limit, with_headers)

    def _refusal(self, path: str, headers: Headers) -> JSONResponse | None:
        if not self._token:
            with suppress(ValueError):
                if is_loopback(urlsplit("//" + headers.get("host", "")).hostname or ""):
                    return None
            return JSONResponse(
                {"error": "The Host must be localhost, unless serve has a token."}, 400
            )
        given = headers.get("authorization", "").encode("latin-1")
        if path in _OPEN_PATHS or hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            return None
        cause = {"error": "Send the token, as the header `Authorization: Bearer TOKEN`."}
        return JSONResponse(cause, 401, {"WWW-Authenticate": "Bearer"})
