"""Who may reach the dashboard: this machine's own pages or, from elsewhere, a token's holder."""

import hashlib
import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HEALTH_PATH = "/_stcore/health"
RESPONSE_HEADERS = {
    # The browser itself then refuses to send anything to another host, or to frame us.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'none'; form-action 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Policy:
    address: str
    """Where the server listens; empty is everywhere."""
    prefix: str
    public_url: str
    token: str

    @property
    def needs_token(self) -> bool:
        return bool(self.token or self.public_url) or not is_loopback(self.address)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class AccessGuard:
    """Middleware before every route, Streamlit's own and its WebSocket included."""

    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self._app, self._policy = app, policy
        # Cookies ignore ports, so two servers on one host need two names.
        self._cookie = "urolens-" + hashlib.sha256(policy.token.encode()).hexdigest()[:8]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(RESPONSE_HEADERS)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._intercept(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await (answer or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        if request.scope["path"] in (HEALTH_PATH, self._policy.prefix + HEALTH_PATH):
            return PlainTextResponse("ok")  # A container's check knows neither token nor prefix.
        if self._from_another_page(request):
            return PlainTextResponse("Other web pages may not use UroLens.", 403)
        if not self._policy.needs_token:
            local = is_loopback(request.url.hostname) and is_loopback(request.scope["client"][0])
            return None if local else PlainTextResponse("UroLens answers only as localhost.", 403)
        if self._is_token(request.query_params.get("token", "")):
            return self._sign_in(request)
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if self._is_token(request.cookies.get(self._cookie, "")) or self._is_token(bearer):
            return None
        return PlainTextResponse("Open the link with the token that UroLens printed at start.", 401)

    def _from_another_page(self, request: HTTPConnection) -> bool:
        headers = request.headers
        if (origin := headers.get("origin")) is not None:
            ours = {headers.get("host"), urlsplit(self._policy.public_url).netloc} - {""}
            return origin.partition("://")[2] not in ours
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        return foreign and headers.get("sec-fetch-dest") != "document"  # A link to us is fine.

    def _is_token(self, offered: str) -> bool:
        expected = self._policy.token
        return bool(expected) and secrets.compare_digest(offered.encode(), expected.encode())

    def _sign_in(self, request: HTTPConnection) -> Response:
        """Swap the token in the address, which ends up in histories, for a cookie."""
        home = self._policy.prefix + "/"
        secure = self._policy.public_url.startswith("https:") or request.url.scheme == "https"
        response = RedirectResponse(home, 303)
        response.set_cookie(
            self._cookie, self._policy.token, path=home, httponly=True, secure=secure
        )
        return response
