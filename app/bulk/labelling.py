"""`surface-layout label`. Only this process touches files, so a cluster's workers need no shared disk."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from tqdm import tqdm

from app.bulk.outputs import REPLY_FILE, find_output, write_output
from app.bulk.parallel import in_parallel
from app.bulk.sources import Picture, find_sources
from app.errors import ModelError, SurfaceLayoutError
from app.labeller import SurfaceLayout
from app.options import LayoutOptions
from app.photo import read_photo
from app.replies import layout_reply, to_json
from app.store import open_model
from app.vision.stopwatch import Stopwatch


@dataclass(frozen=True)
class Order:
    """What to write for each picture."""

    options: LayoutOptions


@dataclass
class Summary:
    labelled: int = 0
    skipped: int = 0
    failed: int = 0
    last_folder: Path | None = None

    def fail(self, name: Path, cause: object) -> None:
        self.failed += 1
        tqdm.write(f"{name}: {cause}", sys.stderr)


def label_all(inputs: Sequence[Path], out: Path, order: Order, every: int, jobs: int, scheduler: str | None) -> Summary:
    """One bad file fails alone."""
    version = open_model(order.options.model).version
    sources = find_sources(inputs, skip=out)
    summary = Summary()

    def tasks() -> Iterator[tuple[Path, str, Picture | None]]:
        for source in sources:
            try:
                for picture in source.pictures(every):
                    key = hashlib.sha256(f"{picture.fingerprint}{version}{order}".encode()).hexdigest()[:32]
                    yield picture.name, key, None if find_output(out / picture.name, key) else picture
            except (SurfaceLayoutError, OSError) as error:
                summary.fail(source.path, error)

    total = sum(source.count(every) for source in sources)
    work = partial(_label, order, version)
    for name, key, outcome in in_parallel(work, tasks(), jobs, "labelling", total=total, scheduler=scheduler):
        if isinstance(outcome, str):
            summary.fail(name, outcome)
            continue
        summary.last_folder = write_output(out / name, key, outcome)
        summary.labelled += bool(outcome)
        summary.skipped += not outcome
    return summary


@lru_cache(maxsize=1)
def labeller_in_worker(model: str, version: str) -> SurfaceLayout:
    labeller = SurfaceLayout(model)
    if labeller.model.version != version:
        raise ModelError(f"A worker has another version of the model {model}. Install the same release everywhere.")
    return labeller


def _label(
    order: Order, version: str, task: tuple[Path, str, Picture | None]
) -> tuple[Path, str, dict[str, bytes] | str]:
    """The files by name, none if they exist already; or what is wrong with the picture."""
    name, key, picture = task
    if picture is None:
        return name, key, {}
    labeller = labeller_in_worker(order.options.model, version)
    try:
        return name, key, _files(labeller, order, picture, key)
    except SurfaceLayoutError as error:
        return name, key, str(error)


def _files(labeller: SurfaceLayout, order: Order, picture: Picture, key: str) -> dict[str, bytes]:
    watch = Stopwatch()
    reply = layout_reply(labeller, read_photo(picture.content), order.options, watch)
    files = {}

    def as_file(name: str, value: object) -> object:
        if isinstance(value, dict):
            return {part: as_file(f"{name}_{part}".lstrip("_"), inner) for part, inner in value.items()}
        if isinstance(value, bytes):
            files[f"{name}.png"] = value
            return f"{name}.png"
        return value

    files[REPLY_FILE] = to_json({"key": key} | {name: as_file(name, value) for name, value in reply.items()})
    return files
