"""Worker processes behind one queue. Each has its own supervisor, so a fault costs one job and no more.

The standard pools do not serve: one killed process fails all their tasks, and a hung one cannot be stopped.
"""

import asyncio
import contextlib
import itertools
import logging
import math
import os
import signal
import sys
import time
from collections.abc import AsyncIterator, Callable, Hashable
from typing import Any

from surface_layout.errors import SurfaceLayoutError
from surface_layout.service.job_queue import Entry, JobQueue
from surface_layout.service.messages import HEADER, Greeting, Job, JobResult, pack, unpack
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
    async def running(cls) -> AsyncIterator[_Process]:
        pipe = asyncio.subprocess.PIPE
        # -P: a module in the operator's working folder must not be taken for one of ours.
        command = (sys.executable, "-P", "-m", "surface_layout.service.worker", str(os.getpid()))
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=2**22, env=os.environ | _ONE_THREAD
        )
        try:
            yield cls(process)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def start(self, settings: Settings) -> Greeting:
        try:
            greeting = await self.ask(settings, _START_TIMEOUT_S)
        except TimeoutError:
            raise SurfaceLayoutError(f"A worker did not load the models within {_START_TIMEOUT_S} s.") from None
        except _DIED:
            status = await self.exited
            cause = signal.strsignal(-status) if status < 0 else f"Exit status {status}, after the error above"
            hint = " Is there enough memory?" if status == -signal.SIGKILL else ""
            raise SurfaceLayoutError(f"A worker stopped while it loaded the models. {cause}.{hint}") from None
        if isinstance(greeting, Exception):
            raise greeting
        return greeting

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
        self._queue = JobQueue()
        self._stop_at = math.inf
        metrics.queue_depth.set_function(lambda: len(self._queue))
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
        return await self._run(Entry("photo", lambda: job))

    async def run_frame(self, stream: Hashable, choose_job: Callable[[], Job]) -> JobResult:
        """The job is chosen only once a worker is free."""
        self._queue.keep_live(stream)
        result = await self._run(Entry("frame", choose_job))
        self._queue.keep_live(stream)
        return result

    def end_stream(self, stream: Hashable) -> None:
        self._queue.end_stream(stream)

    def begin_stopping(self) -> None:
        """What was admitted has one more deadline in all. After that, each photo left in a batch gets an error."""
        self._stop_at = time.monotonic() + self._settings.deadline_s

    async def _run(self, entry: Entry) -> JobResult:
        deadline_s = min(self._settings.deadline_s, self._stop_at - time.monotonic())
        self._queue.add(entry)
        try:
            answer = await asyncio.wait_for(entry.result, deadline_s)
        except TimeoutError:
            if deadline_s < self._settings.deadline_s:
                raise Problem(503, "The service is stopping. Send this photo again.") from None
            raise self._too_late() from None
        finally:
            self._queue.discard(entry)
        for stage, milliseconds in answer.timing_ms.items():
            self._metrics.stage_seconds.labels(stage).observe(milliseconds / 1000)
        return answer

    def _too_late(self) -> Problem:
        return Problem(504, f"No answer within the deadline of {self._settings.deadline_s:g} s. Try again later.")

    async def _supervise(self, first_start: asyncio.Future[None]) -> None:
        for attempt in itertools.count():
            try:
                async with _Process.running() as worker:
                    greeting = await worker.start(self._settings)
                    if greeting.has_compiled and not attempt:
                        continue  # the compiler leaves 80 MB behind, and a new process reads its work from the cache
                    self.models = greeting.models
                    if not first_start.done():
                        first_start.set_result(None)
                    await self._feed(worker)
            except (OSError, SurfaceLayoutError) as error:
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
        worker.exited.add_done_callback(lambda _: self._queue.changed.set())
        try:
            while not worker.exited.done():
                entry = self._queue.take(self.ready_workers)
                if entry is None:
                    self._queue.changed.clear()
                    await self._queue.changed.wait()
                elif not await self._work_on(entry, worker):
                    return
        finally:
            self.ready_workers -= 1
            self._queue.changed.set()

    async def _work_on(self, entry: Entry, worker: _Process) -> bool:
        future = entry.result
        healthy = False
        try:
            outcome = await worker.ask(entry.choose_job(), self._settings.deadline_s)
            healthy = True
        except TimeoutError:
            outcome = self._too_late()
        except _DIED:
            outcome = Problem(503, "The worker on this photo stopped and is being replaced. Try again.")
        finally:
            self._queue.finish(entry)
        if not future.done():
            (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
        return healthy
