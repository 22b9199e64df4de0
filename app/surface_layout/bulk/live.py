"""Frames from a USB camera or an RTSP stream. Those that come while we are busy are dropped."""

import contextlib
import queue
import threading
import time
from collections.abc import Iterator

import av

from surface_layout.bulk.pictures import Frame
from surface_layout.bulk.video import as_shown
from surface_layout.core.arrays import Bytes
from surface_layout.errors import PhotoError

_TIMEOUT_S = 10


def read_frames(address: str, every: int) -> Iterator[tuple[Frame, Bytes]]:
    """Each is stamped with the time at which it came."""
    newest: queue.Queue[tuple[Frame, Bytes] | Exception] = queue.Queue()
    stopped = threading.Event()

    def receive() -> None:
        try:
            for item in _decode(address, every):
                with contextlib.suppress(queue.Empty):
                    newest.get_nowait()
                newest.put(item)
                if stopped.is_set():
                    return
            newest.put(PhotoError("The camera has stopped sending."))
        except av.FFmpegError as error:  # its own message would quote the address, password and all
            newest.put(PhotoError(f"The camera cannot be read: {error.strerror}."))
        except Exception as error:
            newest.put(error)

    threading.Thread(target=receive, daemon=True).start()
    try:
        while not isinstance(item := newest.get(), Exception):
            yield item
        raise item
    finally:
        stopped.set()


def _decode(address: str, every: int) -> Iterator[tuple[Frame, Bytes]]:
    # Over UDP, lost packets would smear the picture.
    kind, options = ("v4l2", {}) if address.startswith("/") else ("rtsp", {"rtsp_transport": "tcp"})
    with av.open(address, "r", kind, container_options=options, timeout=_TIMEOUT_S) as camera:
        for stream in camera.streams.video[:1]:
            for number, frame in enumerate(camera.decode(stream)):
                if number % every == 0 and not frame.is_corrupt:
                    yield Frame(number, time.time_ns()), as_shown(frame, stream)
