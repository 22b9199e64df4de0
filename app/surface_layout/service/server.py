"""Puts the service together and runs it."""

import asyncio
import gc
import logging
import signal
import socket

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

import surface_layout
from surface_layout.core.allocator import keep_freed_memory
from surface_layout.service import stream
from surface_layout.service.admission import Admission
from surface_layout.service.connections import (
    ACCEPT_AT_ONCE,
    KEEP_ALIVE_S,
    Connections,
    HttpProtocol,
    WebSocketProtocol,
)
from surface_layout.service.gate import Gate
from surface_layout.service.logs import configure_logs
from surface_layout.service.metrics import Metrics
from surface_layout.service.pool import Pool
from surface_layout.service.problems import Problem
from surface_layout.service.routes import Service, router
from surface_layout.service.settings import Settings
from surface_layout.service.web import add_pages

log = logging.getLogger("surface_layout")


def create_app(service: Service) -> FastAPI:
    api = FastAPI(
        title="Surface Layout",
        summary=surface_layout.__doc__,
        version=surface_layout.__version__,
        docs=None,
        servers=[{"url": "."}],
    )
    api.state.service = service
    api.include_router(router)
    api.include_router(stream.router)

    add_pages(api)

    async def as_problem(_: Request, error: Exception) -> Response:
        return Problem.of(error).response()

    api.add_exception_handler(HTTPException, as_problem)
    api.add_exception_handler(RequestValidationError, as_problem)
    settings, schema = service.settings, api.openapi()
    if settings.api_key:  # gives /docs its "Authorize" button
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}]
    api.add_middleware(Gate, settings, service.admission, service.metrics, set(schema["paths"]))
    if settings.cors_origins:
        api.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Request-ID"],
        )
    return api


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, pool: Pool) -> None:
        super().__init__(config)
        self._pool = pool

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # asyncio has one number for how many connections it accepts at once and how many the kernel keeps waiting.
        for listener in (one for server in self.servers for one in server.sockets):
            with listener.dup() as same:
                same.listen(socket.SOMAXCONN)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._pool.begin_stopping()
        await super().shutdown(sockets)


def serve(settings: Settings) -> None:
    configure_logs()
    keep_freed_memory()
    asyncio.run(_serve(settings))


async def _serve(settings: Settings) -> None:
    metrics = Metrics()
    service = Service(settings, metrics, Admission(settings, metrics), Connections(settings), Pool(settings, metrics))
    log.info("loading the models; the first start also compiles, which takes about a minute")
    # While workers start, a signal stops at once. Later uvicorn takes it, drains, and passes it on to here.
    main = asyncio.current_task()
    assert main
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: main.get_loop().call_soon_threadsafe(main.cancel))
    try:
        async with service.pool.running():
            config = uvicorn.Config(
                create_app(service),
                settings.host,
                settings.port,
                http=HttpProtocol,
                ws=WebSocketProtocol,
                backlog=ACCEPT_AT_ONCE,
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                ws_max_size=settings.max_upload_bytes,
                ws_per_message_deflate=False,
                timeout_keep_alive=KEEP_ALIVE_S,
                timeout_graceful_shutdown=int(settings.deadline_s) + 4,
            )
            gc.freeze()  # a full collection of the imports would stall every stream
            log.info("serving", extra={"fields": {"url": f"http://{settings.host}:{settings.port}"}})
            await _Server(config, service.pool).serve()
            await asyncio.sleep(0)  # takes the passed-on signal here, not while the workers are being stopped
    except asyncio.CancelledError:
        log.info("stopped")
