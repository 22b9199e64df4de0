"""The HTTP endpoints."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.requests import ClientDisconnect, HTTPConnection

from surface_layout.api.options import (
    CutoutOptions,
    LayoutOptions,
    NavigationOptions,
    ObjectsOptions,
    Options,
    PopupOptions,
)
from surface_layout.service.admission import Admission
from surface_layout.service.connections import Connections
from surface_layout.service.messages import Job
from surface_layout.service.metrics import Metrics
from surface_layout.service.openapi import problems, upload_body
from surface_layout.service.pool import Pool
from surface_layout.service.problems import Problem
from surface_layout.service.settings import Settings
from surface_layout.service.uploads import Upload, read_photo_and, read_uploads
from surface_layout_client import replies

JSON_LINES, GLB, PNG = "application/x-ndjson", "model/gltf-binary", "image/png"
router = APIRouter()


@dataclass(frozen=True)
class Service:
    settings: Settings
    metrics: Metrics
    admission: Admission
    connections: Connections
    pool: Pool


async def _service(connection: HTTPConnection) -> Service:
    service: Service = connection.app.state.service
    return service


ServiceDependency = Annotated[Service, Depends(_service)]


async def _answer(
    request: Request,
    service: Service,
    options: Options,
    media_type: str = "application/json",
) -> Response:
    service.pool.check_model(options.model)
    work = asyncio.ensure_future(service.pool.run(Job(options, *await read_photo_and(request, options.attachments))))
    left = asyncio.ensure_future(request.receive())  # once the body is read, the next message is a disconnect
    try:
        await asyncio.wait([work, left], return_when=asyncio.FIRST_COMPLETED)
        if not work.done():
            raise ClientDisconnect
        return Response(work.result().body, media_type=media_type)
    finally:
        work.cancel()
        left.cancel()
        del work  # an error's traceback would otherwise hold the photo in a cycle


@router.post(
    "/v1/layout", response_model=replies.LayoutReply, responses=problems(), openapi_extra=upload_body(LayoutOptions)
)
async def layout(request: Request, service: ServiceDependency, options: Annotated[LayoutOptions, Query()]) -> Response:
    """Label one photo, sent as the multipart field `image`, as the raw body, or in base64 as the JSON field `image`."""
    return await _answer(request, service, options)


@router.post(
    "/v1/layout/batch",
    response_class=StreamingResponse,
    responses={200: {"content": {JSON_LINES: {}}}, **problems(400, 401, 404, 408, 413, 415, 422, 503)},
    openapi_extra=upload_body(LayoutOptions, many=True),
)
async def layout_batch(
    request: Request, service: ServiceDependency, options: Annotated[LayoutOptions, Query()]
) -> Response:
    """Label every `image` field, and stream one JSON line per photo in the order sent.

    A line has `index`, `filename`, and either the fields of `/v1/layout` or `error`, a problem document.
    """
    service.pool.check_model(options.model)
    uploads = await read_uploads(request)

    async def line(index: int, upload: Upload) -> bytes:
        head = {"index": index, "filename": upload.file_name}
        try:
            return (await service.pool.run(Job(options, upload.content, extra=head))).body + b"\n"
        except Exception as error:
            return orjson.dumps({**head, "error": Problem.of(error).document()}) + b"\n"

    async def lines() -> AsyncIterator[bytes]:
        # No more at once than there are workers, so that other clients get their turn.
        begun: deque[asyncio.Task[bytes]] = deque()
        try:
            for index, upload in enumerate(uploads):
                begun.append(asyncio.create_task(line(index, upload)))
                if len(begun) > service.settings.workers:
                    yield await begun.popleft()
            while begun:
                yield await begun.popleft()
        finally:
            for task in begun:
                task.cancel()

    return StreamingResponse(lines(), media_type=JSON_LINES)


@router.post(
    "/v1/navigation",
    response_model=replies.NavigationReply,
    responses=problems(),
    openapi_extra=upload_body(NavigationOptions),
)
async def navigation(
    request: Request, service: ServiceDependency, options: Annotated[NavigationOptions, Query()]
) -> Response:
    """Free ground in one frame: contours, and with a camera also a scan and a grid in metres.

    For live frames there is a WebSocket at `/v1/navigation/stream`.
    """
    return await _answer(request, service, options)


@router.post(
    "/v1/cutout",
    response_class=Response,
    responses={200: {"content": {PNG: {}}}, **problems()},
    openapi_extra=upload_body(CutoutOptions),
)
async def cutout(request: Request, service: ServiceDependency, options: Annotated[CutoutOptions, Query()]) -> Response:
    """One PNG at the photo's full size, with edges that follow the photo's own: a mask, or the photo cut out."""
    return await _answer(request, service, options, PNG)


@router.post(
    "/v1/popup",
    response_class=Response,
    responses={200: {"content": {GLB: {}}}, **problems()},
    openapi_extra=upload_body(PopupOptions),
)
async def popup(request: Request, service: ServiceDependency, options: Annotated[PopupOptions, Query()]) -> Response:
    """A textured 3D model as a glTF binary. It is in metres when `height_m` is given."""
    return await _answer(request, service, options, GLB)


@router.post(
    "/v1/objects",
    response_model=replies.ObjectsReply,
    responses=problems(),
    openapi_extra=upload_body(ObjectsOptions, needs="boxes"),
)
async def objects(
    request: Request, service: ServiceDependency, options: Annotated[ObjectsOptions, Query()]
) -> Response:
    """Place your detector's boxes in the scene, and revise their scores."""
    return await _answer(request, service, options)


@router.get("/v1/models", response_model=replies.Models, responses=problems(401))
async def models(service: ServiceDependency) -> Any:
    """The models that `model=` can name."""
    return {"models": service.pool.models}


@router.get("/healthz")
async def alive(service: ServiceDependency) -> replies.Health:
    """The server is alive."""
    return replies.Health(status="alive", ready_workers=service.pool.ready_workers)


@router.get("/readyz", responses=problems(503))
async def ready(service: ServiceDependency) -> replies.Health:
    """The models are loaded and at least one worker is warm."""
    if not service.pool.ready_workers:
        raise Problem(503, "No worker is ready; they are being replaced.")
    return replies.Health(status="ready", ready_workers=service.pool.ready_workers)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}, **problems(401)})
async def metrics(service: ServiceDependency) -> Response:
    """For Prometheus."""
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
