"""Keeps a stream to the service open on threads of its own, so that ROS callbacks never wait for the network."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from websockets.exceptions import WebSocketException

from surface_layout_client import Client, NavigationResult, ServiceError, Stream

_SILENCE_S = 5  # with frames unanswered for this long, the connection is taken for dead


@dataclass(frozen=True)
class Frame:
    content: bytes
    stamp: tuple[int, int]
    settings: dict[str, Any]
    deliver: Callable[[NavigationResult], None]  # gets its answer, if that comes in time
    arrived: float = field(default_factory=time.monotonic)


class Link:
    def __init__(self, client: Client, max_age_s: float, warn: Callable[[str], object]) -> None:
        self._client, self._max_age_s, self._warn = client, max_age_s, warn
        self._newest: Frame | None = None
        self._offered, self._stopped = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)
        self._thread.start()

    def offer(self, frame: Frame) -> None:
        self._newest = frame
        self._offered.set()

    def close(self) -> None:
        self._stopped.set()
        self._thread.join(5)

    def _keep_connected(self) -> None:
        while not self._stopped.is_set():
            if not self._offered.wait(0.2):
                continue
            try:
                with self._client.stream() as stream:
                    self._pump(stream)
            except (OSError, ServiceError, WebSocketException) as error:
                self._warn(f"No stream to the service: {error}")
            self._stopped.wait(0.5)

    def _pump(self, stream: Stream) -> None:
        unanswered: dict[int, Frame] = {}  # by their number on this connection
        listener = threading.Thread(target=self._listen, args=(stream, unanswered), daemon=True)
        listener.start()
        settings: dict[str, Any] = {}
        sent = 0
        while listener.is_alive() and not self._stopped.is_set():
            if any(time.monotonic() - one.arrived > _SILENCE_S for one in unanswered.copy().values()):
                raise TimeoutError(f"no answer for {_SILENCE_S} s")
            if not self._offered.wait(0.2):
                continue
            self._offered.clear()
            frame = self._newest
            if frame is None or time.monotonic() - frame.arrived > self._max_age_s:
                continue
            if changed := {name: value for name, value in frame.settings.items() if settings.get(name) != value}:
                stream.configure(**changed)
            settings, unanswered[sent] = frame.settings, frame
            stream.send(frame.content, frame.stamp)
            sent += 1

    def _listen(self, stream: Stream, unanswered: dict[int, Frame]) -> None:
        while True:
            try:
                result = stream.receive()
            except ServiceError as error:
                unanswered.clear()
                self._warn(f"The service refused a frame: {error}")
                continue
            except ConnectionError:
                return
            number = result.json["frame"]
            frame = unanswered.get(number)
            for earlier in [other for other in unanswered.copy() if other <= number]:
                unanswered.pop(earlier, None)
            if frame is None or time.monotonic() - frame.arrived > self._max_age_s:
                self._warn(f"Dropped an answer that was older than max_age_s ({self._max_age_s:g} s).")
            elif not self._stopped.is_set():
                frame.deliver(result)
