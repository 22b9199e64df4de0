"""The library: every job of the service, in the caller's own process."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from surface_layout.api.endpoints import respond
from surface_layout.api.options import (
    CutoutOptions,
    LayoutOptions,
    NavigationOptions,
    ObjectsOptions,
    Options,
    PopupOptions,
)
from surface_layout.api.request import Request
from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.hardware import Hardware
from surface_layout.core.layout import NO_TERRAIN, Layout, Maps
from surface_layout.core.limits import DEFAULT_MODEL
from surface_layout.core.photo import Photo, PhotoSource
from surface_layout.core.validation import checked
from surface_layout.errors import OptionError
from surface_layout.models.model import Model
from surface_layout.models.store import open_model, open_predictor
from surface_layout.navigation.contours import Contour, find_contours
from surface_layout.navigation.free_space import limited_to
from surface_layout.navigation.steadying import History
from surface_layout_client.inputs import Calibration, attachments_of
from surface_layout_client.replies import ObjectsReply
from surface_layout_client.results import NavigationResult


def _documenting[Method: Callable[..., Any]](kind: type[Options]) -> Callable[[Method], Method]:
    """Ends a method's docstring with each option and its default, from the one place that defines them."""

    def document(method: Method) -> Method:
        options = {name: one for name, one in kind.model_fields.items() if name != "model"}
        lines = [f"{name} : default {one.default!r}\n    {one.description}" for name, one in options.items()]
        method.__doc__ = "\n".join([inspect.getdoc(method) or "", "", "Other Parameters", "-" * 16, *lines])
        return method

    return document


@dataclass(frozen=True)
class LabelledLayout(Layout):
    """A Layout with the options of the call that made it. Each part is computed on first use."""

    options: LayoutOptions = field(default_factory=LayoutOptions)

    def maps(self, max_size: int | None = None) -> Maps:
        return super().maps(max_size or self.options.max_size)

    @property
    def confidence(self) -> dict[str, Bytes]:
        """(h, w) maps by class, in which 255 is 1.0."""
        return self._maps.confidence

    @property
    def labels(self) -> dict[str, Bytes]:
        """The (h, w) label images `main` and `full`."""
        return {"main": self._maps.main, "full": self._maps.full}

    @cached_property
    def terrain(self) -> Bytes:
        """(h, w): 0 not ground, 1 floor, 2 road, 3 pavement, 4 grass, 5 unpaved."""
        return self.terrain_map(self.options.max_size)

    @cached_property
    def contours(self) -> list[Contour]:
        return find_contours(limited_to(self, self.options.drive_on), self.options.surface)

    @property
    def boundaries(self) -> dict[float, Floats]:
        """By level: (n, 2) pixels."""
        return {contour.level: contour.boundary for contour in self.contours}

    @cached_property
    def _maps(self) -> Maps:
        return self.maps()


class SurfaceLayout:
    """Reads photos with one model. Its answers are the same as the service's.

    A photo is a path, the bytes of an image file, a PIL image, or a uint8 array of shape (h, w) or (h, w, 3) in RGB
    order. Errors derive from `surface_layout.errors.SurfaceLayoutError`.

    Parameters
    ----------
    model
        A shipped model's name, or a model's folder.
    index
        The folder of a scene index, to take the place of the model's own.
    threads
        How many cores the network uses for one photo.
    device
        Where the network runs: "auto", "cpu", "cuda", or another provider of ONNX Runtime.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = DEFAULT_MODEL,
        *,
        index: str | os.PathLike[str] | None = None,
        threads: int = Hardware.threads,
        device: str = Hardware.device,
    ) -> None:
        opened = model if isinstance(model, Model) else open_model(model, Path(index) if index else None)
        self._predictor = open_predictor(opened, Hardware(threads, device))
        self.model = self._predictor.model

    @_documenting(LayoutOptions)
    def label(self, photo: PhotoSource | Photo, *, mask: PhotoSource | None = None, **options: Any) -> LabelledLayout:
        """Label each pixel of a photo.

        Parameters
        ----------
        mask
            As for `navigate`. What it hides is labelled solid.

        Returns
        -------
        LabelledLayout
            With `confidence`, `labels`, `terrain`, `contours` and `horizon_rows`, whatever `include` says.

        Examples
        --------
        >>> SurfaceLayout().label("docs/photo.jpg").labels["main"].shape
        (512, 512)
        """
        chosen = self._options(LayoutOptions, options)
        layout = Request(self._predictor, photo, attachments_of(mask=mask)).layout(chosen)
        if layout.terrains is None and (chosen.drive_on or "terrain" in chosen.include):
            raise OptionError(NO_TERRAIN)
        return LabelledLayout(**{one.name: getattr(layout, one.name) for one in fields(layout)}, options=chosen)

    @_documenting(NavigationOptions)
    def navigate(
        self, photo: PhotoSource, *, camera: Calibration | None = None, mask: PhotoSource | None = None, **options: Any
    ) -> NavigationResult:
        """Find the free ground in a frame: in pixels and, given a lens and a mount, in metres.

        Parameters
        ----------
        camera
            The lens as a calibration file (its path or bytes) or the fields of a CameraInfo. `fx` or `hfov_deg`
            serves in its place.
        mask
            An image of the frame's shape that is white where the robot hides the ground.

        Returns
        -------
        NavigationResult
            With the (rays,) arrays `angles`, `ranges`, `ray_status` and `ray_start`, and the (y, x) array `grid`.

        Examples
        --------
        >>> scan = SurfaceLayout().navigate("docs/photo.jpg", hfov_deg=60, height_m=1.2, pitch_deg=5)
        >>> scan.ranges.shape == scan.angles.shape
        True
        """
        files = attachments_of(camera=camera, mask=mask)
        return NavigationResult(orjson.loads(self._respond(NavigationOptions, photo, files, options)))

    @_documenting(NavigationOptions)
    def stream(self, **settings: Any) -> Callable[..., NavigationResult]:
        """Make a `navigate` for the frames of one camera, which steadies the free space from each to the next.

        Parameters
        ----------
        **settings
            Whatever `navigate` takes beside the photo. Those that a call names hold for that frame alone.

        Examples
        --------
        >>> navigate = SurfaceLayout().stream(hfov_deg=60, height_m=1.2)
        >>> [navigate("docs/photo.jpg", pitch_deg=pitch).json["pose"]["pitch_deg"] for pitch in (5, 5.1)]
        [5.0, 5.1]
        """
        history = History()

        def navigate(frame: PhotoSource, **changes: Any) -> NavigationResult:
            options = settings | changes
            files = attachments_of(camera=options.pop("camera", None), mask=options.pop("mask", None))
            return NavigationResult(orjson.loads(self._respond(NavigationOptions, frame, files, options, history)))

        return navigate

    @_documenting(PopupOptions)
    def popup(
        self, photo: PhotoSource, *, camera: Calibration | None = None, mask: PhotoSource | None = None, **options: Any
    ) -> bytes:
        """Build a textured 3D model of the scene. It is in metres if `height_m` is given.

        Parameters
        ----------
        camera, mask
            As for `navigate`. Whatever is not given about the camera is estimated or assumed.

        Returns
        -------
        bytes
            A glTF binary, to be saved as a .glb file.

        Examples
        --------
        >>> SurfaceLayout().popup("docs/photo.jpg", height_m=1.2)[:4]
        b'glTF'
        """
        return self._respond(PopupOptions, photo, attachments_of(camera=camera, mask=mask), options)

    @_documenting(CutoutOptions)
    def cutout(self, photo: PhotoSource, **options: Any) -> bytes:
        """Cut some classes out of a photo, at its full size and along its own edges.

        Returns
        -------
        bytes
            A PNG file: a grey mask, or with output="rgba" the photo with that mask as its alpha.

        Examples
        --------
        >>> SurfaceLayout().cutout("docs/photo.jpg", keep="sky", invert=True, output="rgba")[1:4]
        b'PNG'
        """
        return self._respond(CutoutOptions, photo, {}, options)

    @_documenting(ObjectsOptions)
    def objects(
        self,
        photo: PhotoSource,
        boxes: Sequence[Mapping[str, Any]],
        *,
        camera: Calibration | None = None,
        **options: Any,
    ) -> ObjectsReply:
        """Place a detector's boxes in the scene, and revise their scores.

        Parameters
        ----------
        boxes
            Each has `box` (left, top, right and bottom, in pixels), `score` (0 to 1) and `class`. A class other than
            person or car needs its usual `height_m`.
        camera
            As for `navigate`. Whatever is not given about the camera is estimated or assumed.

        Returns
        -------
        ObjectsReply
            A typed dict. Its `objects` are in the order given, with `score`, `distance_m` and `height_m`.

        Examples
        --------
        >>> boxes = [{"box": [230, 130, 410, 500], "score": 0.6, "class": "tripod", "height_m": 1.4}]
        >>> SurfaceLayout().objects("docs/photo.jpg", boxes)["objects"][0]["detector_score"]
        0.6
        """
        return orjson.loads(self._respond(ObjectsOptions, photo, attachments_of(camera=camera, boxes=boxes), options))

    def _respond(
        self,
        kind: type[Options],
        photo: PhotoSource,
        files: dict[str, bytes],
        given: dict[str, Any],
        history: History | None = None,
    ) -> bytes:
        options = self._options(kind, given)
        return respond(Request(self._predictor, photo, files, history=history), options)

    def _options[Kind: Options](self, kind: type[Kind], given: dict[str, Any]) -> Kind:
        if "model" in given:
            raise OptionError('model: choose it once, as in SurfaceLayout("paper").')
        given = {name: value for name, value in given.items() if value is not None}
        return checked(kind, given | {"model": self.model.name})
