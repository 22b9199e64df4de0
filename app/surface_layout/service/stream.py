"""Live frames over a WebSocket. The newest frame wins, so a slow server drops frames and never lags."""

import asyncio
import contextlib
import logging
import time
import uuid
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

import orjson
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from surface_layout.api.options import LayoutOptions, NavigationOptions, Options
from surface_layout.core.validation import checked
from surface_layout.service.connections import Connection
from surface_layout.service.json_input import as_file, read_object
from surface_layout.service.logs import request_id
from surface_layout.service.messages import Job
from surface_layout.service.problems import Problem
from surface_layout.service.routes import Service, ServiceDependency

log = logging.getLogger("surface_layout")
router = APIRouter()
IDLE_TIMEOUT_S = 60
_POLICY_VIOLATION, _INTERNAL_ERROR, _TRY_AGAIN_LATER = 1008, 1011, 1013


@router.websocket("/v1/layout/stream")
async def layout_stream(socket: WebSocket, service: ServiceDependency) -> None:
    await _Stream(socket, service, LayoutOptions).run()


@router.websocket("/v1/navigation/stream")
async def navigation_stream(socket: WebSocket, service: ServiceDependency) -> None:
    await _Stream(socket, service, NavigationOptions).run()


@dataclass(eq=False)
class _Stream:
    """A text message changes settings; a binary one is a frame, under the settings in force when it came."""

    socket: WebSocket
    service: Service
    kind: type[Options]
    _settings: dict[str, Any] = field(default_factory=dict)
    _files: dict[str, bytes] = field(default_factory=dict)
    _newest: Job | None = None
    _has_frame: asyncio.Event = field(default_factory=asyncio.Event)
    _head: dict[str, int] = field(default_factory=dict)  # of the reply that is being worked on
    _history: bytes = b""
    _frames: int = 0
    _dropped: int = 0

    async def run(self) -> None:
        request_id.set(uuid.uuid4().hex)
        status = 200
        try:
            with contextlib.suppress(WebSocketDisconnect):
                await self._serve()
        except Exception as error:
            problem = Problem.of(error)
            status = problem.status_code
            self.service.metrics.count(self.socket.url.path, status, 0)
            with contextlib.suppress(WebSocketDisconnect, RuntimeError):
                await self._send(orjson.dumps({"error": problem.document()}))
                await self.socket.close(close_code(status))
        fields = {"path": self.socket.url.path, "status": status, "frames": self._frames, "dropped": self._dropped}
        log.info("stream", extra={"fields": fields})

    async def _serve(self) -> None:
        await self.socket.accept()
        self._check_origin()
        for name, value in self.socket.query_params.multi_items():
            self._settings[name] = f"{self._settings[name]},{value}" if name in self._settings else value
        admission, patience_s = self.service.admission, self.service.settings.upload_timeout_s
        first = None
        if not admission.has_key(self.socket.headers):
            # A browser cannot set headers on a WebSocket, so the key may come in the first message.
            first = await self._receive(patience_s)
            admission.check_key(self.socket.headers, str(first.get("api_key", "")) if isinstance(first, dict) else "")
        with admission.place(self.socket.scope):
            first = first or await self._receive(patience_s)
            if isinstance(first, dict):
                first.pop("api_key", None)
            self._take(first)
            tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._answer())]
            try:
                await asyncio.gather(*tasks)
            finally:
                self.service.pool.end_stream(self)
                for task in tasks:
                    task.cancel()

    def _check_origin(self) -> None:
        """Browsers apply no CORS to WebSockets, so any page could otherwise use a service on loopback."""
        origin, allowed = self.socket.headers.get("origin"), self.service.settings.cors_origins
        if origin and urlsplit(origin).netloc != self.socket.headers.get("host") and not {origin, "*"} & set(allowed):
            raise Problem(403, "Pages of this origin may not use the service. Add it to --cors-origins.")

    async def _receive(self, timeout_s: float) -> bytes | dict[str, Any]:
        try:
            async with asyncio.timeout(timeout_s):
                message = await self.socket.receive()
        except TimeoutError:
            raise Problem(408, f"Nothing came for {timeout_s:g} s. Connect again when there are frames.") from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if message.get("text") is None:
            return bytes(message["bytes"])
        return read_object(message["text"].encode())

    async def _listen(self) -> None:
        while True:
            self._take(await self._receive(IDLE_TIMEOUT_S))

    def _take(self, message: bytes | dict[str, Any]) -> None:
        if isinstance(message, dict):
            for name in message.keys() & self.kind.attachments.keys():
                value = message.pop(name)
                self._files = self._files | {name: b"" if value is None else as_file(name, value)}
            self._files = {name: content for name, content in self._files.items() if content}
            self._settings = {name: value for name, value in (self._settings | message).items() if value is not None}
        options = checked(self.kind, self._settings)
        if isinstance(message, bytes) or "model" in self._settings:  # a later message may yet name one
            self.service.pool.check_model(options.model)
        if isinstance(message, bytes):
            if self._newest:
                self._dropped += 1
                self.service.metrics.dropped_frames.inc()
            self._newest = Job(options, message, self._files, {"frame": self._frames, "dropped": self._dropped})
            self._has_frame.set()
            self._frames += 1
            # A stamp belongs to one frame: an old one on a new frame would misplace its obstacles.
            self._settings = {name: value for name, value in self._settings.items() if not name.startswith("stamp_")}

    def _start_newest(self) -> Job:
        assert self._newest
        job, self._newest = self._newest, None
        self._head = job.extra
        self._has_frame.clear()
        return replace(job, history=self._history)

    async def _answer(self) -> None:
        while True:
            await self._has_frame.wait()
            started, status, self._head = time.perf_counter(), 200, {}
            try:
                result = await self.service.pool.run_frame(self, self._start_newest)
                body, self._history = result.body, result.history or b""
            except Exception as error:
                problem = Problem.of(error)
                body, status = orjson.dumps(self._head | {"error": problem.document()}), problem.status_code
            self.service.metrics.count(self.socket.url.path, status, time.perf_counter() - started)
            await self._send(body)

    async def _send(self, body: bytes) -> None:
        try:
            async with asyncio.timeout(self.service.settings.deadline_s):
                await self.socket.send_text(body.decode())
        except TimeoutError:  # the client does not read
            Connection.of(self.socket.scope).abort()
            raise WebSocketDisconnect from None


def close_code(status: int) -> int:
    return _TRY_AGAIN_LATER if status == 503 else _INTERNAL_ERROR if status >= 500 else _POLICY_VIOLATION
