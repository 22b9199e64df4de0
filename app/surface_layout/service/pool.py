"""Worker processes behind one queue. Each has its own supervisor, so a fault costs one job and no more.

The standard pools do not serve: one killed process fails all their tasks, and a hung one cannot be stopped.
"""

import asyncio
import contextlib
import logging
import os
import sys
from collections.abc import AsyncIterator, Callable
from typing import Any

from surface_layout.errors import SurfaceLayoutError
from surface_layout.service.messages import HEADER, Job, JobResult, pack, unpack
from surface_layout.service.metrics import Metrics
from surface_layout.service.problems import Problem
from surface_layout.service.settings import Settings
from surface_layout_client.replies import ModelInfo

log = logging.getLogger("surface_layout")
_START_TIMEOUT_S = 600  # the first start compiles the kernels
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_DIED = (asyncio.IncompleteReadError, ConnectionError)


class _Process:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self.exited = asyncio.ensure_future(process.wait())

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls) -> AsyncIterator["_Process"]:
        pipe = asyncio.subprocess.PIPE
        # -P: a module in the operator's working folder must not be taken for one of ours.
        command = (sys.executable, "-P", "-m", "surface_layout.service.worker")
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=2**22, env=os.environ | _ONE_THREAD
        )
        try:
            yield cls(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def ask(self, message: object, timeout_s: float) -> Any:
        pipe_in, pipe_out = self._process.stdin, self._process.stdout
        assert pipe_in and pipe_out
        async with asyncio.timeout(timeout_s):
            pipe_in.write(pack(message))
            await pipe_in.drain()
            (length,) = HEADER.unpack(await pipe_out.readexactly(HEADER.size))
            return unpack(await pipe_out.readexactly(length))


class Pool:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self.models: list[ModelInfo] = []
        self.ready_workers = 0
        self._settings, self._metrics = settings, metrics
        self._waiting: dict[asyncio.Future[JobResult], Callable[[], Job]] = {}  # oldest first
        self._work = asyncio.Event()
        metrics.queue_depth.set_function(lambda: len(self._waiting))
        metrics.ready_workers.set_function(lambda: self.ready_workers)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Enters once every worker is warm; raises what kept one from starting."""
        starts = [asyncio.get_running_loop().create_future() for _ in range(self._settings.workers)]
        supervisors = [asyncio.create_task(self._supervise(start)) for start in starts]
        try:
            for outcome in await asyncio.gather(*starts, return_exceptions=True):
                if outcome:
                    raise outcome
            yield
        finally:
            for supervisor in supervisors:
                supervisor.cancel()
            await asyncio.gather(*supervisors, return_exceptions=True)

    def check_model(self, name: str) -> None:
        names = [model["name"] for model in self.models]
        if name not in names:
            raise Problem(404, f"There is no model {name[:80]!r}. Use one of: {', '.join(names)}.")

    async def run(self, job: Job) -> JobResult:
        """Cancelling this drops the job if no worker has begun it."""
        return await self.run_when_free(lambda: job)

    async def run_when_free(self, choose_job: Callable[[], Job]) -> JobResult:
        """The job is chosen only once a worker is free, so that a stream's frame does not age in the queue."""
        future: asyncio.Future[JobResult] = asyncio.get_running_loop().create_future()
        self._waiting[future] = choose_job
        self._work.set()
        try:
            answer = await asyncio.wait_for(future, self._settings.deadline_s)
        except TimeoutError:
            raise self._too_late() from None
        finally:
            self._waiting.pop(future, None)
        for stage, milliseconds in answer.timing_ms.items():
            self._metrics.stage_seconds.labels(stage).observe(milliseconds / 1000)
        return answer

    def _too_late(self) -> Problem:
        return Problem(504, f"No answer within the deadline of {self._settings.deadline_s:g} s. Try again later.")

    async def _supervise(self, first_start: asyncio.Future[None]) -> None:
        while True:
            try:
                async with _Process.running() as worker:
                    greeting = await worker.ask(self._settings, _START_TIMEOUT_S)
                    if isinstance(greeting, Exception):
                        raise greeting
                    self.models = greeting
                    if not first_start.done():
                        first_start.set_result(None)
                    await self._feed(worker)
            except (*_DIED, OSError, SurfaceLayoutError) as error:
                if not isinstance(error, SurfaceLayoutError):
                    error = SurfaceLayoutError("A worker stopped while it loaded the models. Is there enough memory?")
                if not first_start.done():
                    first_start.set_exception(error)
                    return
                log.error("worker failed to start", extra={"fields": {"cause": str(error)}})
                await asyncio.sleep(1)
            self._metrics.worker_restarts.inc()
            log.warning("replacing a worker")

    async def _feed(self, worker: _Process) -> None:
        """Returns when the worker has died or hung."""
        self.ready_workers += 1
        worker.exited.add_done_callback(lambda _: self._work.set())
        try:
            while not worker.exited.done():
                if not self._waiting:
                    self._work.clear()
                    await self._work.wait()
                elif not await self._run_oldest(worker):
                    return
        finally:
            self.ready_workers -= 1

    async def _run_oldest(self, worker: _Process) -> bool:
        future = next(iter(self._waiting))
        healthy = False
        try:
            outcome = await worker.ask(self._waiting.pop(future)(), self._settings.deadline_s)
            healthy = True
        except TimeoutError:
            outcome = self._too_late()
        except _DIED:
            outcome = Problem(503, "The worker on this photo stopped and is being replaced. Try again.")
        if not future.done():
            (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
        return healthy
