"""Live frames over a WebSocket."""

import base64
import contextlib
import json
from collections.abc import Mapping
from typing import Any

import orjson
from typing_extensions import Self
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from surface_layout_client.inputs import Calibration, Picture, attachments_of, picture_bytes
from surface_layout_client.results import NavigationResult, ServiceError


class Stream:
    """One thread may send while another receives. A reply's `json["frame"]` counts the frames sent before its own."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout_s: float, **settings: Any) -> None:
        self._open = contextlib.ExitStack()
        self._socket = self._open.enter_context(
            connect(
                url,
                additional_headers=dict(headers),
                open_timeout=timeout_s,
                close_timeout=1,
                compression=None,
                max_size=None,
                max_queue=256,
            )
        )
        self.configure(**settings)

    def configure(self, *, camera: Calibration | None = None, mask: Picture | None = None, **options: Any) -> None:
        """Change settings for the frames that follow. Those that are not named stay."""
        files = attachments_of(camera=camera, mask=mask)
        if "camera" in files:
            options["camera"] = files["camera"].decode("utf-8-sig")
        if "mask" in files:
            options["mask"] = base64.b64encode(files["mask"]).decode()
        self._send(json.dumps(options))

    def send(self, frame: Picture, stamp: tuple[int, int] | None = None) -> None:
        """Returns at once. `stamp` is seconds and nanoseconds, to be echoed in the frame's headers."""
        if stamp:
            self.configure(stamp_sec=stamp[0], stamp_nanosec=stamp[1])
        self._send(picture_bytes(frame))

    def receive(self, timeout_s: float | None = None) -> NavigationResult:
        """The newest reply; older unread ones are dropped. Raises TimeoutError, ServiceError or ConnectionError."""
        try:
            message = self._socket.recv(timeout_s)
        except ConnectionClosed as error:
            raise ConnectionError(f"The stream is closed: {error}") from error
        with contextlib.suppress(TimeoutError, ConnectionClosed):
            while True:
                message = self._socket.recv(0)
        reply = orjson.loads(message)  # with a grid, `json` would add an eighth to a frame's time
        if "error" in reply:
            raise ServiceError.of(reply["error"])
        return NavigationResult(reply)

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, message: str | bytes) -> None:
        try:
            self._socket.send(message)
        except ConnectionClosed as error:
            self.receive(0)  # raises the service's reason for closing, if it gave one
            raise ConnectionError(f"The stream is closed: {error}") from error
