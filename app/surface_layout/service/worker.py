"""A worker process: loads the models, then answers one job at a time until its input closes."""

import contextlib
import fcntl
import gc
import os
import pickle
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, BinaryIO

from surface_layout.api.endpoints import respond
from surface_layout.api.options import CutoutOptions, LayoutOptions, NavigationOptions
from surface_layout.api.request import Request
from surface_layout.core.allocator import release_freed_memory
from surface_layout.core.arrays import has_compiled
from surface_layout.core.orphans import die_with_parent
from surface_layout.core.process import prepare_worker
from surface_layout.errors import OptionError, SurfaceLayoutError
from surface_layout.models.store import find_models, open_model, open_predictor
from surface_layout.navigation.steadying import History
from surface_layout.service.logs import configure_logs
from surface_layout.service.messages import HEADER, Greeting, Job, JobResult, pack, unpack
from surface_layout.service.settings import Settings
from surface_layout_client.replies import ModelInfo


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        folders = find_models(settings.models)
        if unknown := set(settings.only) - folders.keys():
            raise OptionError(f"--only: there is no model {min(unknown)!r}. Use one of: {', '.join(folders)}.")
        self._predictors = {
            name: open_predictor(open_model(folders[name], settings.index), settings.hardware)
            for name in settings.only or folders
        }
        for model in (predictor.model for predictor in self._predictors.values()):
            # ONNX Runtime has its own copy, and the checksums that name the model's version are known by now.
            model.files.update({name: b"" for name in model.checksums if name.endswith(".onnx")})
        release_freed_memory()
        # Compiles or loads every kernel, and proves that each model's parts fit together.
        photo = (Path(__file__).with_name("page") / "example.jpg").read_bytes()
        self._extras: dict[str, list[str]] = {}
        for name, predictor in self._predictors.items():
            request, options = Request(predictor, photo), LayoutOptions(model=name)
            respond(request, options)
            layout = request.layout(options)
            has = {"terrain": layout.terrains, "segmentations": layout.segmentations, "scene_prior": layout.scene_prior}
            self._extras[name] = [part for part, value in has.items() if value is not None]
        respond(request, NavigationOptions(model=name, hfov_deg=60, height_m=1, pitch_deg=10))
        respond(Request(predictor, request.photo.rgb[:64, :64]), CutoutOptions(model=name))

    def describe_models(self) -> list[ModelInfo]:
        models = {name: predictor.model for name, predictor in self._predictors.items()}
        return [
            {
                "name": name,
                "version": model.version,
                "format_version": model.manifest.format_version,
                "extras": self._extras[name],
                "cue_families": list(model.parameters.cue_families),
                "training_data": model.manifest.training_data,
            }
            for name, model in models.items()
        ]

    def answer(self, job: Job) -> JobResult | Exception:
        try:
            return self._answer(job)
        except SurfaceLayoutError as error:
            return error
        except Exception:
            return RuntimeError(traceback.format_exc())

    def _answer(self, job: Job) -> JobResult:
        history = None
        if job.history is not None:
            history = pickle.loads(job.history) if job.history else History()
        predictor = self._predictors[job.options.model]
        request = Request(predictor, job.photo, job.attachments, self._settings.max_megapixels, history)
        body = respond(request, job.options, **job.extra)
        return JobResult(body, request.watch.milliseconds, pickle.dumps(history) if history else None)


def _receive(pipe: BinaryIO) -> Any:
    header = pipe.read(HEADER.size)
    if len(header) < HEADER.size:
        sys.exit(0)  # the server is gone
    return unpack(pipe.read(HEADER.unpack(header)[0]))


def main() -> None:
    # A signal to the whole process group must let the server drain; it stops its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    die_with_parent(int(sys.argv[1]))
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # a reply in one write; the system may have a lower limit
            for end in (0, 1):
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 2**20)
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get into the pipe

    def send(message: object) -> None:
        pipe.write(pack(message))
        pipe.flush()

    configure_logs()
    prepare_worker()
    try:
        worker = Worker(_receive(sys.stdin.buffer))
    except SurfaceLayoutError as error:
        send(error)
        return
    except Exception as error:
        send(SurfaceLayoutError(f"A worker could not load the models: {error!r}"))
        return
    gc.freeze()  # numba's many objects would make each full collection a visible pause
    release_freed_memory()
    send(Greeting(worker.describe_models(), has_compiled()))
    while True:
        send(worker.answer(_receive(sys.stdin.buffer)))


if __name__ == "__main__":
    main()
