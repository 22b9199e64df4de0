"""Middleware around every HTTP request. It acts before the body is read, which a dependency cannot."""

import asyncio
import contextlib
import logging
import re
import time
import uuid
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from surface_layout.service.admission import Admission
from surface_layout.service.connections import Connection
from surface_layout.service.logs import request_id
from surface_layout.service.metrics import Metrics
from surface_layout.service.problems import Problem
from surface_layout.service.settings import Settings

log = logging.getLogger("surface_layout")
CLIENT_LEFT = 499  # nginx's code; it appears in logs and metrics only
_SLOWEST_UPLOAD = 10_000  # bytes a second
_PIECE = 2**18  # of a reply; a client must read one within the deadline
_PROBES = ("/healthz", "/readyz", "/metrics")


class Gate:
    def __init__(
        self, app: ASGIApp, settings: Settings, admission: Admission, metrics: Metrics, paths: Collection[str]
    ) -> None:
        self._app, self._settings, self._admission = app, settings, admission
        self._metrics, self._paths = metrics, paths

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with Connection.of(scope).serving():
            await (self._request if scope["type"] == "http" else self._app)(scope, receive, send)

    async def _request(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path, headers = time.perf_counter(), scope["path"], Headers(scope=scope)
        given = headers.get("x-request-id", "")
        request_id.set(given if re.fullmatch(r"[A-Za-z0-9._-]{1,64}", given) else uuid.uuid4().hex)
        exchange = _Exchange(headers, receive, send, self._settings, self._admission)
        try:
            if path.startswith("/v1/") or path == "/metrics":
                self._admission.check_key(headers)
            if int(headers.get("content-length", 0)) > self._settings.max_upload_bytes:
                raise self._admission.too_large()
            with self._admission.place(scope) if scope["method"] == "POST" else contextlib.nullcontext():
                await self._app(scope, exchange.receive, exchange.send)
        except ClientDisconnect:
            exchange.status = CLIENT_LEFT
            Connection.of(scope).abort()
        except Exception as error:
            problem = Problem.of(error)
            if exchange.status is None:
                await problem.response()(scope, exchange.receive, exchange.send)

        seconds, status = time.perf_counter() - started, exchange.status or CLIENT_LEFT
        self._metrics.count(path if path in self._paths else "other", status, seconds)
        if path not in _PROBES or status >= 400:
            fields = {"method": scope["method"], "path": path[:200], "status": status, "ms": round(seconds * 1000, 1)}
            log.info("request", extra={"fields": fields})
        await exchange.finish()


class _Exchange:
    """One request's body and reply, with limits on their size and on how long the client may take."""

    def __init__(
        self, headers: Headers, receive: Receive, send: Send, settings: Settings, admission: Admission
    ) -> None:
        self.status: int | None = None
        self._receive, self._send, self._settings, self._admission = receive, send, settings, admission
        self._uploading = int(headers.get("content-length", 0)) > 0 or "transfer-encoding" in headers
        self._received, self._started = 0, time.monotonic()
        self._held_open = False

    async def receive(self) -> Message:
        if not self._uploading:
            return await self._receive()
        patience = self._settings.upload_timeout_s
        earned = self._started + patience + self._received / _SLOWEST_UPLOAD - time.monotonic()
        try:
            async with asyncio.timeout(min(patience, earned)):
                message = await self._receive()
        except TimeoutError:
            raise Problem(408, "The upload stalled or is slower than 10 kB/s. Send it again.") from None
        self._uploading = message.get("more_body", False)
        self._received += len(message.get("body", b""))
        if self._received > self._settings.max_upload_bytes:
            raise self._admission.too_large()
        return message

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            headers = MutableHeaders(scope=message)
            headers["X-Request-ID"] = request_id.get() or ""
            headers["X-Content-Type-Options"] = "nosniff"
            if self._uploading:
                headers["Connection"] = "close"
            await self._in_time(message)
            return
        # Each message waits until those before it are written, so no reply stays in memory without its place.
        body = message.get("body", b"")
        for start in range(0, len(body), _PIECE):
            await self._in_time({**message, "body": body[start : start + _PIECE], "more_body": True})
        if not message.get("more_body"):
            self._held_open = self._uploading
            await self._in_time({**message, "body": b"", "more_body": self._held_open})

    async def _in_time(self, message: Message) -> None:
        try:
            async with asyncio.timeout(self._settings.deadline_s):
                await self._send(message)
        except TimeoutError:  # a client that does not read must not keep its place
            raise ClientDisconnect from None

    async def finish(self) -> None:
        """Closing on unread data resets the connection, and a client still sending would never see its refusal."""
        if not self._held_open:
            return
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0 if self.status == 408 else self._settings.deadline_s):
                while (await asyncio.wait_for(self._receive(), self._settings.upload_timeout_s)).get("more_body"):
                    pass
        await self._send({"type": "http.response.body"})
