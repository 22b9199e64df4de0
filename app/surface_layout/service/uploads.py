"""The files in a request: multipart fields, or the raw body as the photo."""

import sys
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from surface_layout.service.problems import Problem

MAX_BATCH = 1000


@dataclass(frozen=True)
class Upload:
    field: str
    file_name: str
    content: bytes


class _InMemoryParser(MultiPartParser):
    spool_max_size = sys.maxsize  # the gate bounds the size, and the disk may be read-only


async def read_uploads(request: Request, other_fields: Collection[str] = ()) -> list[Upload]:
    """At least one is in the field `image`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return [Upload("image", "", await request.body())]
    try:
        form = await _InMemoryParser(request.headers, request.stream(), max_files=MAX_BATCH, max_fields=10).parse()
    except (MultiPartException, ValueError) as error:
        raise Problem(400, f"The multipart body cannot be read: {error}") from error
    uploads = []
    try:
        for field, value in form.multi_items():
            if field != "image" and field not in other_fields:
                raise Problem(
                    422, f"Unknown field {field[:40]!r}. The photo goes in `image`, and options in the query."
                )
            if isinstance(value, UploadFile):
                uploads.append(Upload(field, value.filename or "", await value.read()))
            elif field == "image":
                raise Problem(422, "The field `image` holds text. Send a file; with curl, -F image=@photo.jpg.")
            else:
                uploads.append(Upload(field, "", value.encode()))
    finally:
        await form.close()
    if not any(upload.field == "image" for upload in uploads):
        raise Problem(422, "The field `image` is missing or cut short. With curl, -F image=@photo.jpg.")
    return uploads


async def read_photo_and(request: Request, other_fields: Collection[str] = ()) -> tuple[bytes, dict[str, bytes]]:
    """The one photo, and the other fields by name."""
    fields = {}
    for upload in await read_uploads(request, other_fields):
        if upload.field in fields:
            raise Problem(422, f"The field `{upload.field}` came twice. For several photos use /v1/layout/batch.")
        fields[upload.field] = upload.content
    return fields.pop("image"), fields
