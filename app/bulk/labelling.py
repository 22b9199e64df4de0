"""`surface-layout label`. Only this process touches files, so a cluster's workers need no shared disk."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from app.bulk.outputs import REPLY_FILE, find_output, write_output
from app.bulk.parallel import in_parallel
from app.bulk.sources import Picture, find_sources
from app.errors import ModelError, OptionError, SurfaceLayoutError
from app.labeller import SurfaceLayout
from app.options import LayoutOptions, NavigationOptions, Options, checked
from app.rendering.top_down import grid_files
from app.replies import reply_to
from app.replies.question import Question, to_json
from app.store import open_model

_Options = TypeVar("_Options", bound=Options)


@dataclass(frozen=True)
class Order:
    """What to write for each picture."""

    options: LayoutOptions
    navigation: NavigationOptions | None = None
    attachments: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, given: dict[str, Any], attachments: dict[str, bytes]) -> "Order":
        """Anything said about a camera asks for metres."""

        def chosen(kind: type[_Options], *but: str) -> _Options:
            return checked(kind, {name: given[name] for name in given.keys() & kind.model_fields.keys() - set(but)})

        wants_metres = attachments or given.keys() - LayoutOptions.model_fields.keys()
        if wants_metres and "height_m" not in given:
            raise OptionError("A map needs the camera's lens, --height-m, and --pitch-deg or --estimate-pose.")
        return cls(chosen(LayoutOptions), chosen(NavigationOptions, "include") if wants_metres else None, attachments)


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
    settings = hashlib.sha256(f"{version}{order}".encode()).hexdigest()

    def tasks() -> Iterator[tuple[Path, str, Picture | None]]:
        for source in sources:
            try:
                for picture in source.pictures(every):
                    key = hashlib.sha256(f"{picture.fingerprint}{settings}".encode()).hexdigest()[:32]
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
    question = Question(labeller, picture.content, order.attachments)
    reply = reply_to(question, order.options)
    files: dict[str, bytes] = {}
    if order.navigation:
        navigation = reply_to(question, order.navigation)
        files |= {"navigation.json": to_json(navigation), **grid_files(navigation["grid"])}

    def as_file(name: str, value: object) -> object:
        if isinstance(value, dict):
            return {part: as_file(f"{name}_{part}".lstrip("_"), inner) for part, inner in value.items()}
        if isinstance(value, bytes):
            files[f"{name}.png"] = value
            return f"{name}.png"
        return value

    files[REPLY_FILE] = to_json({"key": key} | {name: as_file(name, value) for name, value in reply.items()})
    return files
