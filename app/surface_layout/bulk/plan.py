"""What `label` makes of each picture."""

import hashlib
from base64 import b64decode
from dataclasses import dataclass, field, replace
from typing import Any

from surface_layout.api.applications import cutout_reply, popup_reply
from surface_layout.api.encoding import to_json
from surface_layout.api.layout import layout_reply
from surface_layout.api.navigation import Navigation
from surface_layout.api.options import CutoutOptions, LayoutOptions, NavigationOptions, Options, PopupOptions
from surface_layout.api.request import Request
from surface_layout.bulk.models import ModelChoice
from surface_layout.bulk.outputs import REPLY_FILE
from surface_layout.bulk.pictures import Frame, Picture
from surface_layout.core.validation import checked
from surface_layout.errors import OptionError, SurfaceLayoutError
from surface_layout.navigation.steadying import History
from surface_layout.rendering.map_server import grid_files
from surface_layout.rendering.png import encode_png
from surface_layout.rendering.robot_view import draw_from_above

LENS_OPTIONS = frozenset({"camera", "fx", "hfov_deg"})


@dataclass(frozen=True)
class Plan:
    model: ModelChoice
    given: dict[str, Any]  # options of any endpoint
    attachments: dict[str, bytes] = field(default_factory=dict)
    popup: bool = False

    def options[Kind: Options](self, kind: type[Kind]) -> Kind:
        names = self.given.keys() & kind.model_fields.keys() - (set() if kind is LayoutOptions else {"include"})
        return checked(kind, {name: self.given[name] for name in names})

    @property
    def has_lens(self) -> bool:
        return bool(LENS_OPTIONS & {*self.given, *self.attachments})

    @property
    def has_mount(self) -> bool:
        return "height_m" in self.given and bool(self.given.keys() & {"pitch_deg", "estimate_pose"})

    def check(self, *, bags_only: bool) -> None:
        """A bag brings its own lens. A pop-up makes do with part of a camera, and a map does not."""
        for kind in (LayoutOptions, NavigationOptions, CutoutOptions):
            self.options(kind)
        if self.given.keys() & {"invert", "output"} and "keep" not in self.given:
            raise OptionError("--invert and --output go with --cutout.")
        of_a_map = NavigationOptions.model_fields.keys() - LayoutOptions.model_fields.keys() - {"free_level"}
        wants_map = self.has_lens or self.given.keys() & of_a_map
        if wants_map and not self.popup and not (self.has_mount and (self.has_lens or bags_only)):
            raise OptionError("A map needs the camera's lens, --height-m, and --pitch-deg or --estimate-pose.")

    def key(self, fingerprint: str) -> str:
        """The same for the same input, model and options."""
        cutout = "keep" in self.given and self.options(CutoutOptions)
        options = [self.options(LayoutOptions), self.options(NavigationOptions), cutout, self.attachments, self.popup]
        return hashlib.sha256(f"{fingerprint}{self.model.version}{options}".encode()).hexdigest()[:32]

    def for_frame(self, frame: Frame | None) -> Plan:
        """With the frame's stamp and, unless another is given, its lens."""
        if frame is None:
            return self
        given = self.given | {f"stamp_{name}": value for name, value in frame.stamp.items()}
        if self.has_lens or not (self.has_mount or self.popup):
            return replace(self, given=given)
        if frame.camera is None and not self.popup:
            raise OptionError("The bag has no camera_info beside its images. Give the lens with --camera or --fx.")
        attachments = self.attachments | ({"camera": frame.camera} if frame.camera else {})
        return replace(self, given={"rectified": frame.rectified} | given, attachments=attachments)

    def request(self, picture: Picture) -> Request | str:
        """With the model's work done, so that another process can finish it; or what is wrong with the picture."""
        predictor = self.model.predictor()
        try:
            request = Request(predictor, picture.content, self.attachments)
            request.layout(self.options(LayoutOptions))
        except SurfaceLayoutError as error:
            return str(error)
        return request

    def files(
        self, request: Request, head: dict[str, Any], histories: tuple[History, History] | None
    ) -> dict[str, bytes]:
        """By name. `head` begins layout.json. The layout and the navigation each have a history of their own."""
        options = self.options(LayoutOptions)
        request.history = histories and histories[0]
        reply = layout_reply(request, options)
        files: dict[str, bytes] = {}
        if self.has_lens and self.has_mount:
            request.history = histories and histories[1]
            files |= _navigation_files(Navigation.of(request, self.options(NavigationOptions)))
        if "keep" in self.given:
            files["cutout.png"] = cutout_reply(request, self.options(CutoutOptions))
        if self.popup:
            files["popup.glb"] = popup_reply(request, self.options(PopupOptions))

        def as_file(name: str, value: object) -> object:
            if isinstance(value, dict):
                return {part: as_file(f"{name}_{part}".lstrip("_"), inner) for part, inner in value.items()}
            if name == "segmentations" and isinstance(value, list):
                return [as_file(f"segmentation_{number:02d}", png) for number, png in enumerate(value)]
            if isinstance(value, str):
                files[f"{name}.png"] = b64decode(value)
                return f"{name}.png"
            return value

        parts = {name: as_file(name, value) if name in options.include else value for name, value in reply.items()}
        return files | {REPLY_FILE: to_json(head | parts)}


def _navigation_files(navigation: Navigation) -> dict[str, bytes]:
    assert navigation.ground
    reply = navigation.reply()
    return {
        "navigation.json": to_json(reply),
        "robot.png": encode_png(navigation.picture()),
        "top_down.png": encode_png(draw_from_above(navigation.ground.rays, 800)),
        **grid_files(reply["grid"]),
    }
