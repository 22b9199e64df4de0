"""A worker process: loads the models, then answers one job at a time until its input closes."""

import contextlib
import ctypes
import fcntl
import gc
import os
import signal
import sys
import traceback
from typing import Any, BinaryIO

from app.errors import SurfaceLayoutError
from app.labeller import SurfaceLayout
from app.options import LayoutOptions, NavigationOptions, PopupOptions
from app.process import prepare_worker
from app.rendering.png import encode_png
from app.rendering.sample import sample_photo
from app.replies import reply_to
from app.replies.applications import popup_reply
from app.replies.question import Question, to_json
from app.service.messages import HEADER, Answer, Job, pack, unpack
from app.service.settings import Settings
from app.store import find_models

_PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._labellers = {
            name: SurfaceLayout(folder, index=settings.index) for name, folder in find_models(settings.models).items()
        }
        # Compiles or loads every kernel, and proves that each model's parts fit together.
        photo = encode_png(sample_photo())
        for name in self._labellers:
            self._answer(Job(LayoutOptions(model=name), photo), max_megapixels=1)
        self._answer(Job(NavigationOptions(model=name, hfov_deg=60, height_m=1, pitch_deg=10), photo), max_megapixels=1)

    def describe_models(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "version": labeller.model.version,
                "format_version": labeller.model.manifest.format_version,
                "cue_families": labeller.model.parameters.cue_families,
                "training_data": labeller.model.manifest.training_data,
            }
            for name, labeller in self._labellers.items()
        ]

    def answer(self, job: Job) -> Answer | Exception:
        try:
            return self._answer(job, self._settings.max_megapixels)
        except SurfaceLayoutError as error:
            return error
        except Exception:
            return RuntimeError(traceback.format_exc())

    def _answer(self, job: Job, max_megapixels: float) -> Answer:
        question = Question(self._labellers[job.options.model], job.photo, job.attachments, max_megapixels)
        if isinstance(job.options, PopupOptions):
            return Answer(popup_reply(question, job.options), question.watch.milliseconds)
        return Answer(to_json(job.extra | reply_to(question, job.options)), question.watch.milliseconds)


def _receive(pipe: BinaryIO) -> Any:
    header = pipe.read(HEADER.size)
    if len(header) < HEADER.size:
        sys.exit(0)  # the server is gone
    return unpack(pipe.read(HEADER.unpack(header)[0]))


def main() -> None:
    # A signal to the whole process group must let the server drain; it stops its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform == "linux":  # die with the server even if it is killed while we hang
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        with contextlib.suppress(OSError):  # a reply in one write; the system may have a lower limit
            for end in (0, 1):
                fcntl.fcntl(end, fcntl.F_SETPIPE_SZ, 2**20)
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not get into the pipe

    def send(message: object) -> None:
        pipe.write(pack(message))
        pipe.flush()

    prepare_worker()
    try:
        worker = Worker(_receive(sys.stdin.buffer))
    except SurfaceLayoutError as error:
        send(error)
        return
    gc.freeze()  # numba's many objects would make each full collection a visible pause
    send(worker.describe_models())
    while True:
        send(worker.answer(_receive(sys.stdin.buffer)))


if __name__ == "__main__":
    main()
