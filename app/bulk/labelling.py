"""`surface-layout label`. Only this process touches files, so a cluster's workers need no shared disk."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

from app.bulk.outputs import REPLY_FILE, find_output, write_output
from app.bulk.parallel import in_parallel
from app.bulk.sources import Picture, find_sources
from app.bulk.summary import Summary
from app.errors import ModelError, OptionError, SurfaceLayoutError
from app.labeller import SurfaceLayout
from app.options import LayoutOptions, NavigationOptions, Options, PopupOptions, checked
from app.rendering.top_down import grid_files
from app.replies import reply_to
from app.replies.applications import popup_reply
from app.replies.question import Question, to_json
from app.store import open_model

_Options = TypeVar("_Options", bound=Options)


@dataclass(frozen=True)
class Order:
    """What to write for each picture."""

    options: LayoutOptions
    navigation: NavigationOptions | None = None
    popup: PopupOptions | None = None
    attachments: dict[str, bytes] = field(default_factory=dict)
    index: Path | None = None

    @classmethod
    def of(cls, given: dict[str, Any], attachments: dict[str, bytes], index: Path | None, *, popup: bool) -> "Order":
        """A whole camera asks for a map too."""

        def chosen(kind: type[_Options], *but: str) -> _Options:
            return checked(kind, {name: given[name] for name in given.keys() & kind.model_fields.keys() - set(but)})

        about_camera = attachments.keys() | given.keys() - LayoutOptions.model_fields.keys()
        # A pop-up makes do with part of a camera; a map does not.
        needed = ({"camera", "fx", "hfov_deg"}, {"height_m"}, {"pitch_deg", "estimate_pose"})
        is_whole = all(about_camera & one_of for one_of in needed)
        if about_camera and not is_whole and not popup:
            raise OptionError("A map needs the camera's lens, --height-m, and --pitch-deg or --estimate-pose.")
        navigation = chosen(NavigationOptions, "include") if is_whole else None
        return cls(chosen(LayoutOptions), navigation, chosen(PopupOptions) if popup else None, attachments, index)


def label_all(inputs: Sequence[Path], out: Path, order: Order, every: int, jobs: int, scheduler: str | None) -> Summary:
    version = open_model(order.options.model, order.index).version
    sources = find_sources(inputs, skip=out)
    summary = Summary()
    settings = hashlib.sha256(f"{version}{order}".encode()).hexdigest()

    def tasks() -> Iterator[tuple[Path, str, Picture | None]]:
        for picture in summary.readable(sources, every):
            key = hashlib.sha256(f"{picture.fingerprint}{settings}".encode()).hexdigest()[:32]
            yield picture.name, key, None if find_output(out / picture.name, key) else picture

    total = sum(source.count(every) for source in sources)
    work = partial(_label, order, version)
    for name, key, outcome in in_parallel(work, tasks(), jobs, "labelling", total=total, scheduler=scheduler):
        if isinstance(outcome, str):
            summary.fail(name, outcome)
            continue
        summary.last_folder = write_output(out / name, key, outcome)
        summary.done += bool(outcome)
        summary.skipped += not outcome
    return summary


@lru_cache(maxsize=1)
def labeller_in_worker(model: str, version: str, index: Path | None = None) -> SurfaceLayout:
    labeller = SurfaceLayout(model, index=index)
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
    labeller = labeller_in_worker(order.options.model, version, order.index)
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

    if order.popup:
        files["popup.glb"] = popup_reply(question, order.popup)

    def as_file(name: str, value: object) -> object:
        if isinstance(value, dict):
            return {part: as_file(f"{name}_{part}".lstrip("_"), inner) for part, inner in value.items()}
        if name == "segmentations" and isinstance(value, list):
            return [as_file(f"segmentation_{number:02d}", png) for number, png in enumerate(value)]
        if isinstance(value, bytes):
            files[f"{name}.png"] = value
            return f"{name}.png"
        return value

    files[REPLY_FILE] = to_json({"key": key} | {name: as_file(name, value) for name, value in reply.items()})
    return files
