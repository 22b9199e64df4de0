"""`surface-layout label`. Only this process touches files, so a cluster's workers need no shared disk."""

import errno
import hashlib
from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from surface_layout.api.applications import popup_reply
from surface_layout.api.encoding import to_json
from surface_layout.api.layout import layout_reply
from surface_layout.api.navigation import navigation_reply
from surface_layout.api.options import LayoutOptions, NavigationOptions, Options, PopupOptions
from surface_layout.api.request import Request
from surface_layout.bulk.models import ModelChoice
from surface_layout.bulk.outputs import REPLY_FILE, find_output, write_output
from surface_layout.bulk.parallel import in_parallel
from surface_layout.bulk.sources import Picture, find_sources
from surface_layout.bulk.summary import Summary
from surface_layout.core.validation import checked
from surface_layout.errors import OptionError, SurfaceLayoutError
from surface_layout.models.predictor import Predictor
from surface_layout.rendering.top_down import grid_files

_Options = TypeVar("_Options", bound=Options)


@dataclass(frozen=True)
class OutputPlan:
    """What to write for each picture."""

    options: LayoutOptions
    navigation: NavigationOptions | None = None
    popup: PopupOptions | None = None
    attachments: dict[str, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, given: dict[str, Any], attachments: dict[str, bytes], *, popup: bool) -> "OutputPlan":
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
        return cls(chosen(LayoutOptions), navigation, chosen(PopupOptions) if popup else None, attachments)


def label_all(
    inputs: Sequence[Path],
    out: Path,
    plan: OutputPlan,
    model: ModelChoice,
    every: int,
    jobs: int,
    scheduler: str | None,
) -> Summary:
    sources = find_sources(inputs, skip=out)
    summary = Summary()
    settings = hashlib.sha256(f"{model.version}{plan}".encode()).hexdigest()

    def tasks() -> Iterator[tuple[Path, str, Picture | None]]:
        for picture in summary.readable(sources, every):
            key = hashlib.sha256(f"{picture.fingerprint}{settings}".encode()).hexdigest()[:32]
            yield picture.name, key, None if find_output(out / picture.name, key) else picture

    total = sum(source.count(every) for source in sources)
    work = partial(_label, plan, model)
    for name, key, outcome in in_parallel(work, tasks(), jobs, "labelling", total=total, scheduler=scheduler):
        if isinstance(outcome, str):
            summary.fail(name, outcome)
            continue
        try:
            summary.last_folder = write_output(out / name, key, outcome)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):  # every other photo would fail too
                raise
            summary.fail(name, error)
            continue
        summary.done += bool(outcome)
        summary.skipped += not outcome
    return summary


def _label(
    plan: OutputPlan, model: ModelChoice, task: tuple[Path, str, Picture | None]
) -> tuple[Path, str, dict[str, bytes] | str]:
    """The files by name, none if they exist already; or what is wrong with the picture."""
    name, key, picture = task
    if picture is None:
        return name, key, {}
    predictor = model.predictor()
    try:
        return name, key, _files(predictor, plan, picture, key)
    except SurfaceLayoutError as error:
        return name, key, str(error)


def _files(predictor: Predictor, plan: OutputPlan, picture: Picture, key: str) -> dict[str, bytes]:
    request = Request(predictor, picture.content, plan.attachments)
    reply = layout_reply(request, plan.options)
    files: dict[str, bytes] = {}
    if plan.navigation:
        navigation = navigation_reply(request, plan.navigation)
        files |= {"navigation.json": to_json(navigation), **grid_files(navigation["grid"])}

    if plan.popup:
        files["popup.glb"] = popup_reply(request, plan.popup)

    def as_file(name: str, value: object) -> object:
        if isinstance(value, dict):
            return {part: as_file(f"{name}_{part}".lstrip("_"), inner) for part, inner in value.items()}
        if name == "segmentations" and isinstance(value, list):
            return [as_file(f"segmentation_{number:02d}", png) for number, png in enumerate(value)]
        if isinstance(value, str):
            files[f"{name}.png"] = b64decode(value)
            return f"{name}.png"
        return value

    parts = {name: as_file(name, value) if name in plan.options.include else value for name, value in reply.items()}
    files[REPLY_FILE] = to_json({"key": key, **parts})
    return files
