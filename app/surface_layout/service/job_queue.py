"""Which job a free worker takes next. A robot's frames must not wait behind photos, nor photos starve."""

import asyncio
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Literal

from surface_layout.service.messages import Job, JobResult

LIVE_FOR_S = 2.0  # after its last frame, a stream keeps its claim to a worker for this long
Kind = Literal["frame", "photo"]


@dataclass(eq=False)
class Entry:
    kind: Kind
    choose_job: Callable[[], Job]  # called only once a worker is free, so that a frame does not age in the queue
    result: asyncio.Future[JobResult] = field(default_factory=asyncio.Future)


class JobQueue:
    """Each live stream has a worker kept free of photos, except that photos always have the last one."""

    def __init__(self) -> None:
        self.changed = asyncio.Event()
        self._waiting: dict[Entry, None] = {}  # oldest first
        self._running: Counter[Kind] = Counter()
        self._live: dict[Hashable, asyncio.TimerHandle] = {}
        self._shared_last: Kind = "photo"

    def __len__(self) -> int:
        return len(self._waiting)

    def add(self, entry: Entry) -> None:
        self._waiting[entry] = None
        self.changed.set()

    def discard(self, entry: Entry) -> None:
        self._waiting.pop(entry, None)

    def keep_live(self, stream: Hashable) -> None:
        if stream in self._live:
            self._live[stream].cancel()
        self._live[stream] = asyncio.get_running_loop().call_later(LIVE_FOR_S, self.end_stream, stream)

    def end_stream(self, stream: Hashable) -> None:
        if timer := self._live.pop(stream, None):
            timer.cancel()
            self.changed.set()

    def take(self, workers: int) -> Entry | None:
        """For one of so many ready workers. `finish` must follow."""
        reserved = min(len(self._live), workers - 1)
        oldest = {entry.kind: entry for entry in reversed(self._waiting)}
        frame = oldest.get("frame")
        photo = oldest.get("photo") if self._running["photo"] < workers - reserved else None
        if frame and photo and self._running["frame"] >= reserved:
            # On the worker that they share, the two kinds take turns.
            chosen: Entry | None = photo if self._shared_last == "frame" else frame
            self._shared_last = "photo" if chosen is photo else "frame"
        else:
            chosen = frame or photo
        if chosen:
            del self._waiting[chosen]
            self._running[chosen.kind] += 1
        return chosen

    def finish(self, entry: Entry) -> None:
        self._running[entry.kind] -= 1
        self.changed.set()
