"""Live frames over a WebSocket. The newest frame wins, so a slow server drops frames and never lags."""

import asyncio
import base64
import contextlib
import json
import logging
import time
import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import orjson
from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from surface_layout.api.options import LayoutOptions, NavigationOptions, Options
from surface_layout.core.validation import checked
from surface_layout.service.logs import request_id
from surface_layout.service.messages import Job
from surface_layout.service.problems import Problem
from surface_layout.service.routes import Service, ServiceDependency

log = logging.getLogger("surface_layout")
router = APIRouter()
IDLE_TIMEOUT_S = 60
_POLICY_VIOLATION, _TRY_AGAIN_LATER = 1008, 1013


@router.websocket("/v1/layout/stream")
async def layout_stream(socket: WebSocket, service: ServiceDependency) -> None:
    await _Stream(socket, service, LayoutOptions).run()


@router.websocket("/v1/navigation/stream")
async def navigation_stream(socket: WebSocket, service: ServiceDependency) -> None:
    await _Stream(socket, service, NavigationOptions).run()


@dataclass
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
    _frames: int = 0
    _dropped: int = 0

    async def run(self) -> None:
        request_id.set(uuid.uuid4().hex)
        await self.socket.accept()
        status = 200
        try:
            with contextlib.suppress(WebSocketDisconnect):
                await self._serve()
        except Exception as error:
            problem = Problem.of(error)
            status = problem.status_code
            self.service.metrics.count(self.socket.url.path, status, 0)
            with contextlib.suppress(WebSocketDisconnect, RuntimeError, TimeoutError):
                await self._send(orjson.dumps({"error": problem.document()}))
                await self.socket.close(_TRY_AGAIN_LATER if status == 503 else _POLICY_VIOLATION)
        fields = {"path": self.socket.url.path, "status": status, "frames": self._frames, "dropped": self._dropped}
        log.info("stream", extra={"fields": fields})

    async def _serve(self) -> None:
        self._check_origin()
        for name, value in self.socket.query_params.multi_items():
            self._settings[name] = f"{self._settings[name]},{value}" if name in self._settings else value
        with self.service.admission.place():
            first = await self._receive(self.service.settings.upload_timeout_s)
            # A browser cannot set headers on a WebSocket, so the key may come in the first message.
            key = first.pop("api_key", "") if isinstance(first, dict) else ""
            self.service.admission.check_key(self.socket.headers, str(key))
            self._take(first)
            tasks = [asyncio.create_task(self._listen()), asyncio.create_task(self._answer())]
            try:
                await asyncio.gather(*tasks)
            finally:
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
        with contextlib.suppress(orjson.JSONDecodeError):
            if isinstance(settings := orjson.loads(message["text"]), dict):
                return settings
        raise Problem(422, "A text message must be a JSON object of settings. Frames go in binary messages.")

    async def _listen(self) -> None:
        while True:
            self._take(await self._receive(IDLE_TIMEOUT_S))

    def _take(self, message: bytes | dict[str, Any]) -> None:
        if isinstance(message, dict):
            for name in message.keys() & self.kind.attachments.keys():
                self._files = self._files | {name: _as_file(name, message.pop(name))}
            self._files = {name: content for name, content in self._files.items() if content}
            self._settings = {name: value for name, value in (self._settings | message).items() if value is not None}
        options = checked(self.kind, self._settings)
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
        return job

    async def _answer(self) -> None:
        while True:
            await self._has_frame.wait()
            started, status, self._head = time.perf_counter(), 200, {}
            try:
                body = (await self.service.pool.run_when_free(self._start_newest)).body
            except Exception as error:
                problem = Problem.of(error)
                body, status = orjson.dumps(self._head | {"error": problem.document()}), problem.status_code
            self.service.metrics.count(self.socket.url.path, status, time.perf_counter() - started)
            await self._send(body)

    async def _send(self, body: bytes) -> None:
        async with asyncio.timeout(self.service.settings.deadline_s):
            await self.socket.send_text(body.decode())


def _as_file(name: str, value: object) -> bytes:
    if value is None:
        return b""
    if name == "camera":
        return (value if isinstance(value, str) else json.dumps(value)).encode()
    try:
        return base64.b64decode(str(value), validate=True)
    except ValueError:
        raise Problem(422, f"{name}: expected an image file in base64.") from None
