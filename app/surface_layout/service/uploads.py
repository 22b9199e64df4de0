"""The files in a request: multipart fields, the fields of a JSON object, or the raw body as the photo."""

import codecs
import sys
from collections.abc import Collection
from dataclasses import dataclass

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from surface_layout.service.json_input import IMAGE_FIELDS, as_file, read_object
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
    if request.headers.get("content-encoding", "identity").lower() != "identity":
        raise Problem(415, "The body is compressed. Send it without a Content-Encoding.")
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        uploads = await _read_form(request, other_fields)
    else:
        uploads = _read_body((await request.body()).removeprefix(codecs.BOM_UTF8), other_fields)
    if not any(upload.field == "image" for upload in uploads):
        raise Problem(422, "The field `image` is missing or cut short. With curl, -F image=@photo.jpg.")
    return uploads


async def _read_form(request: Request, other_fields: Collection[str]) -> list[Upload]:
    try:
        form = await _InMemoryParser(request.headers, request.stream(), max_files=MAX_BATCH, max_fields=10).parse()
    except (MultiPartException, ValueError) as error:
        raise Problem(400, f"The multipart body cannot be read, or a file's part lacks a filename: {error}") from error
    uploads = []
    try:
        for field, value in form.multi_items():
            _check_field(field, other_fields)
            if isinstance(value, UploadFile):
                uploads.append(Upload(field, value.filename or "", await value.read()))
            elif field in IMAGE_FIELDS:
                raise Problem(422, f"The part `{field}` needs a filename. With curl, -F {field}=@photo.jpg.")
            else:
                uploads.append(Upload(field, "", value.encode()))
    finally:
        await form.close()
    return uploads


def _read_body(body: bytes, other_fields: Collection[str]) -> list[Upload]:
    """By its content, because clients label bodies carelessly. No image file begins with a brace."""
    if not body[:100].lstrip().startswith(b"{"):
        return [Upload("image", "", body)]
    uploads = []
    for field, value in read_object(body).items():
        _check_field(field, other_fields)
        values = value if field == "image" and isinstance(value, list) else [value]
        if len(values) > MAX_BATCH:
            raise Problem(413, f"There are more than {MAX_BATCH:,} photos. Send fewer at once.")
        uploads += [Upload(field, "", as_file(field, one)) for one in values if one is not None]
    return uploads


def _check_field(field: str, other_fields: Collection[str]) -> None:
    if field != "image" and field not in other_fields:
        raise Problem(422, f"Unknown field {field[:40]!r}. The photo goes in `image`, and options in the query.")


async def read_photo_and(request: Request, other_fields: Collection[str] = ()) -> tuple[bytes, dict[str, bytes]]:
    """The one photo, and the other fields by name."""
    fields = {}
    for upload in await read_uploads(request, other_fields):
        if upload.field in fields:
            raise Problem(422, f"The field `{upload.field}` came twice. For several photos use /v1/layout/batch.")
        fields[upload.field] = upload.content
    return fields.pop("image"), fields
