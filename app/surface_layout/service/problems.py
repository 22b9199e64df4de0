"""Errors as `application/problem+json` (RFC 9457)."""

import logging
from collections.abc import Mapping
from http import HTTPStatus

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from surface_layout.core.validation import describe_errors
from surface_layout.errors import PhotoTooLargeError, SurfaceLayoutError, UnsupportedPhotoError
from surface_layout_client.replies import ProblemDetails

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_S = 1


class Problem(HTTPException):
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        retry = {"Retry-After": str(RETRY_AFTER_S)} if status == 503 else {}
        # A detail may quote the client, whose text need not be valid Unicode.
        super().__init__(status, detail.encode(errors="replace").decode(), {**(headers or {}), **retry})

    @classmethod
    def of(cls, error: Exception) -> Problem:
        match error:
            case HTTPException(status_code=404, detail="Not Found"):
                return cls(404, "There is nothing at this path. /docs lists the paths.")
            case HTTPException(status_code=405):
                return cls(405, "This path does not take this method. See the Allow header.", error.headers)
            case HTTPException():
                return cls(error.status_code, error.detail, error.headers)
            case RequestValidationError():
                return cls(422, describe_errors(error.errors()))
            case PhotoTooLargeError():
                return cls(413, str(error))
            case UnsupportedPhotoError():
                return cls(415, f'{error} Send the bytes themselves, or base64 as the JSON {{"image": "…"}}.')
            case SurfaceLayoutError():
                return cls(422, str(error))
        logging.getLogger("surface_layout").error("unexpected error", exc_info=error)
        return cls(500, "The service failed on this request. Its log has the cause under this X-Request-ID.")

    def document(self) -> ProblemDetails:
        title = HTTPStatus(self.status_code).phrase
        return {"type": "about:blank", "title": title, "status": self.status_code, "detail": self.detail}

    def response(self) -> JSONResponse:
        return JSONResponse(self.document(), self.status_code, self.headers, MEDIA_TYPE)
