"""Who may come in: the key, and a bounded number of places."""

import hmac
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.datastructures import Headers
from starlette.types import Scope

from surface_layout.service.connections import Connection
from surface_layout.service.metrics import Metrics
from surface_layout.service.problems import Problem
from surface_layout.service.settings import Settings


class Admission:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self._taken: Counter[str] = Counter()
        metrics.admitted.set_function(self._taken.total)

    def has_key(self, headers: Headers, given: str = "") -> bool:
        if not self._settings.api_key:
            return True
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = [headers.get("x-api-key", ""), token.strip() if scheme.lower() == "bearer" else ""]
        keys = [given.encode(errors="replace"), *(key.encode("latin-1") for key in offered)]
        return any(hmac.compare_digest(key, self._settings.api_key.encode()) for key in keys)

    def check_key(self, headers: Headers, given: str = "") -> None:
        if not self.has_key(headers, given):
            detail = "The API key is missing or wrong. Send it as `Authorization: Bearer KEY`."
            raise Problem(401, detail, {"WWW-Authenticate": "Bearer"})

    def too_large(self) -> Problem:
        return Problem(413, f"The upload is past the limit of {self._settings.max_upload_mb:g} MB. Send less.")

    @contextmanager
    def place(self, scope: Scope) -> Iterator[None]:
        """Held from before the upload until the reply is sent, so places bound the memory that bodies take.

        Requests and streams each have their own, so that photos cannot keep a robot out.
        """
        kind, connection = scope["type"], Connection.of(scope)
        if self._taken[kind] >= self._settings.places:
            full = "Every worker is busy and the queue is full" if kind == "http" else "Too many streams are open"
            raise Problem(503, f"{full}. Try again after Retry-After seconds.")
        self._taken[kind] += 1
        connection.has_place = True
        try:
            yield
        finally:
            self._taken[kind] -= 1
            connection.has_place = False
