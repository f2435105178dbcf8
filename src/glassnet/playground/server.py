"""The local web server: the page's files, and one WebSocket for each tab."""

import asyncio
import mimetypes
import re
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
import websockets  # noqa: F401 (Without it uvicorn would start, and then refuse every tab.)
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from glassnet.errors import GlassnetError
from glassnet.playground.problems import Problem
from glassnet.playground.tab import Tab

_LOOPBACK = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"),
    ("Cache-Control", "no-cache"),
]
_LONGEST_REQUEST = 16_384


def _for_own_page_only(app: ASGIApp) -> ASGIApp:
    """Any site can aim a browser at loopback, by script or by DNS rebinding. Host and Origin give it away."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if _OWN_HOST.fullmatch(host) and headers.get("origin") in (None, f"http://{host}"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await WebSocket(scope, receive, send).close()  # Before the handshake, this is a 403.
        else:
            await PlainTextResponse("The playground answers its own page only.", 403)(scope, receive, send)

    return guarded


def _application(problems: Sequence[Problem]) -> ASGIApp:
    async def converse(connection: WebSocket) -> None:
        await connection.accept()
        tab = await asyncio.to_thread(Tab, problems)
        with suppress(WebSocketDisconnect):
            async for request in connection.iter_text():
                await connection.send_text(await asyncio.to_thread(tab.answer, request))

    mimetypes.add_type("text/javascript", ".js")  # Windows may say text/plain, which modules refuse.
    files = StaticFiles(directory=Path(__file__).with_name("static"), html=True)
    return _for_own_page_only(Starlette(routes=[WebSocketRoute("/tab", converse), Mount("/", files)]))


@contextmanager
def serving(problems: Sequence[Problem], port: int = 0) -> Iterator[str]:
    """Serve for the length of the block, and give the page's URL. The first problem is the one shown first."""
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise GlassnetError(
            f"Cannot listen on port {port}: {cause}. Give another --port, or leave it out to take a free one."
        ) from None
    config = uvicorn.Config(
        _application(problems),
        lifespan="off",
        log_level="warning",
        headers=_HEADERS,
        ws_max_size=_LONGEST_REQUEST,
        ws_per_message_deflate=False,
    )
    server = uvicorn.Server(config)
    # Off the main thread uvicorn leaves Ctrl-C to us, so that it need not wait for a tab or the compiler.
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join(timeout=0.5)
