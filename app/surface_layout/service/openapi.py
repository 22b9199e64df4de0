"""What FastAPI cannot infer for the OpenAPI document: the errors, and the bodies that the routes read themselves."""

from typing import Any

from pydantic import TypeAdapter

from surface_layout.api.options import Options
from surface_layout.service.json_input import IMAGE_FIELDS
from surface_layout.service.problems import MEDIA_TYPE
from surface_layout_client.replies import ProblemDetails


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    meanings = {
        400: "The body is malformed.",
        401: "The API key is missing or wrong.",
        404: "There is no such model.",
        408: "The upload stalled.",
        413: "The upload or the photo is past a limit.",
        415: "The file is not in an image format that the service reads.",
        422: "An option or a field is wrong, or the photo is empty, damaged or too small.",
        503: "The service cannot take the request now. Try again after Retry-After seconds.",
        504: "The deadline passed.",
    }
    content = {MEDIA_TYPE: {"schema": TypeAdapter(ProblemDetails).json_schema()}}
    return {status: {"description": meanings[status], "content": content} for status in statuses or meanings}


def upload_body(kind: type[Options], *, many: bool = False, needs: str | None = None) -> dict[str, Any]:
    file = {"type": "string", "format": "binary"}
    fields = {"image": {"type": "array", "items": file, "minItems": 1} if many else file}
    attachments = {} if many else kind.attachments
    fields |= {name: {**file, "description": description} for name, description in attachments.items()}
    form = {"type": "object", "properties": fields, "required": ["image", *([needs] if needs else [])]}
    raw = {} if many or needs else {"application/octet-stream": {"schema": file}}
    image = {"type": "string", "description": "An image file in base64, or a data URI."}
    values: dict[str, Any] = {
        name: image if name in IMAGE_FIELDS else {"description": about} for name, about in attachments.items()
    }
    values["image"] = {"type": "array", "items": image, "minItems": 1} if many else image
    content = {"multipart/form-data": {"schema": form}, "application/json": {"schema": form | {"properties": values}}}
    return {"requestBody": {"required": True, "content": content | raw}}
