"""Who may come in: the key, and a bounded number of places."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers

from surface_layout.service.metrics import Metrics
from surface_layout.service.problems import Problem
from surface_layout.service.settings import Settings


class Admission:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._taken = 0
        metrics.admitted.set_function(lambda: self._taken)

    def check_key(self, headers: Headers, given: str = "") -> None:
        if not self._settings.api_key:
            return
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = [headers.get("x-api-key", ""), token.strip() if scheme.lower() == "bearer" else ""]
        keys = [given.encode(errors="replace"), *(key.encode("latin-1") for key in offered)]
        if not any(hmac.compare_digest(key, self._settings.api_key.encode()) for key in keys):
            detail = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def too_large(self) -> Problem:
        return Problem(413, f"The upload is past the limit of {self._settings.max_upload_mb:g} MB. Send less.")

    @contextmanager
    def place(self) -> Iterator[None]:
        """Held from before the upload until the reply is sent, so places bound the memory that bodies take."""
        if self._taken >= self._settings.workers + self._settings.queue_size:
            raise Problem(503, "Every worker is busy and the queue is full. Try again after Retry-After seconds.")
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1
