"""Limits on connections that hold no place in the queue: how long they last, how many there are, what they may send.

uvicorn has no such limits, so its two protocols are extended here to report to a Connection.
"""

import asyncio
import contextlib
import resource
from collections.abc import Iterator
from typing import Any

from starlette.types import Scope
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from surface_layout.service.settings import Settings

KEEP_ALIVE_S = 75  # longer than a proxy's, so that the proxy is the one to close
ACCEPT_AT_ONCE = 2  # asyncio accepts this many in a turn of its loop, and only some turns later can we make room
MAX_BYTES_WITHOUT_PLACE = 2**20  # of a WebSocket, whose first message may bring the key
_MOST_CONNECTIONS = 1000


class Connections:
    def __init__(self, settings: Settings) -> None:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0] - 24 - 4 * settings.workers
        self._room = max(1, min(descriptors, _MOST_CONNECTIONS + 2 * settings.places))
        self._open: dict[Connection, None] = {}  # the one that was used longest ago is first
        self.patience_s = settings.upload_timeout_s

    def touch(self, connection: Connection) -> None:
        """When there are too many, a newcomer pushes out an idler, and so idlers can lock nobody out."""
        self._open.pop(connection, None)
        self._open[connection] = None
        if len(self._open) > self._room:
            next(one for one in self._open if not one.has_place or one is connection).abort()

    def forget(self, connection: Connection) -> None:
        self._open.pop(connection, None)


class Connection:
    """Outside of `serving`, a timer runs at whose end it is closed."""

    def __init__(self, transport: asyncio.Transport, connections: Connections) -> None:
        self.has_place = False
        self._transport, self._connections = transport, connections
        self._timer: asyncio.TimerHandle | None = None
        self._is_idle = self._is_closed = False
        self._serving = 0
        self._close_after(connections.patience_s)
        connections.touch(self)

    @staticmethod
    def of(scope: Scope) -> Connection:
        return scope["state"]["connection"]

    @contextlib.contextmanager
    def serving(self) -> Iterator[None]:
        """For a request or a stream, which have timeouts of their own."""
        self._close_after(None)
        self._is_idle = False
        self._serving += 1
        if not self._is_closed:
            self._connections.touch(self)
        try:
            yield
        finally:
            self._serving -= 1
            if not self._serving:
                self._is_idle = True
                self._close_after(KEEP_ALIVE_S + 1)

    def on_data(self) -> None:
        if self._is_idle:  # the next request has begun, and its header must now be finished
            self._is_idle = False
            self._close_after(self._connections.patience_s)

    def on_close(self) -> None:
        self._is_closed = True
        self._close_after(None)
        self._connections.forget(self)

    def abort(self) -> None:
        """Unlike closing, this does not wait for the client to read what is unsent."""
        self.on_close()
        self._transport.abort()

    def _close_after(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        if seconds and not self._is_closed:
            self._timer = asyncio.get_running_loop().call_later(seconds, self.abort)


class HttpProtocol(H11Protocol):
    """On h11 and not httptools, which drops the body of a request that offers `Upgrade: h2c`."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._connection = Connection(transport, self.config.app.state.service.connections)  # type: ignore[union-attr]
        self.app_state = self.app_state | {"connection": self._connection}

    def data_received(self, data: bytes) -> None:
        self._connection.on_data()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.on_close()
        super().connection_lost(exc)

    def _unsupported_upgrade_warning(self) -> None:
        """Java and curl offer HTTP/2 with every request, and are content without it."""


class WebSocketProtocol(WebSocketsSansIOProtocol):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._connection: Connection = self.app_state["connection"]
        self._bytes_without_place = 0

    def data_received(self, data: bytes) -> None:
        if not self._connection.has_place:
            self._bytes_without_place += len(data)
            if self._bytes_without_place > MAX_BYTES_WITHOUT_PLACE:
                if not self.close_sent:
                    self.conn.fail(1009, "Send the API key in a header, or in a first message of under 1 MB.")
                    self.handle_parser_exception()
                return
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._connection.on_close()
        super().connection_lost(exc)
