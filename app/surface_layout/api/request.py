"""What every reply starts from and ends with."""

import math
from dataclasses import dataclass, field, replace

from surface_layout.api.options import GroundOptions, Options
from surface_layout.core.layout import Layout
from surface_layout.core.limits import MAX_CUTOUT_MEGAPIXELS, MAX_MEGAPIXELS
from surface_layout.core.photo import Decoding, Photo, PhotoSource, read_photo
from surface_layout.core.resampling import size_of
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.geometry.camera import Camera
from surface_layout.models.predictor import Predictor
from surface_layout.navigation.free_space import limited_to, seen_from
from surface_layout.navigation.mask import read_mask
from surface_layout.navigation.steadying import History
from surface_layout_client.replies import ModelId, Reply


@dataclass
class Request:
    """One photo put to one model, with any files that came beside it."""

    predictor: Predictor
    source: PhotoSource | Photo
    attachments: dict[str, bytes] = field(default_factory=dict)
    max_megapixels: float = MAX_MEGAPIXELS
    history: History | None = None  # of the frames before, if this photo is one of a sequence
    watch: Stopwatch = field(init=False)
    photo: Photo = field(init=False)
    _model: ModelId = field(init=False)
    _layouts: dict[object, Layout] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.watch, self._model = (
            Stopwatch(),
            {"name": self.predictor.model.name, "version": self.predictor.model.version},
        )
        self.photo = read_photo(self.source, Decoding(self.max_megapixels))
        self.watch.lap("decode")

    def layout(self, options: Options) -> Layout:
        """Computed once, however many replies are drawn from it."""
        key = options.method, options.seed, options.beta
        if key not in self._layouts:
            layout = self.predictor.predict(
                self.photo, self.watch, method=options.method, seed=options.seed, beta=options.beta
            )
            if "mask" in self.attachments:
                hidden = read_mask(self.attachments["mask"], self.photo, layout.map_size(), self.max_megapixels)
                layout = replace(layout, hidden=hidden)
            self._layouts[key] = layout
        return self._layouts[key]

    def whole_photo(self) -> Photo:
        """At its full size, and so with a lower limit."""
        limit = self.max_megapixels * MAX_CUTOUT_MEGAPIXELS / MAX_MEGAPIXELS
        is_whole = size_of(self.photo.rgb) == self.photo.size
        photo = self.photo if is_whole else read_photo(self.source, Decoding(limit, kept_pixels=math.inf))
        self.watch.lap("decode")
        return photo

    def drivable(self, options: GroundOptions, camera: Camera | None = None) -> Layout:
        """The layout from which free space is read, for this robot and after its earlier frames."""
        layout = limited_to(seen_from(self.layout(options), camera), options.drive_on)
        if self.history is None or not options.steady:
            return layout
        settings = options.model_dump(include={*Options.model_fields, "drive_on", "height_m"})
        steadied = self.history.steadied(layout, self.photo.rgb, options.surface, settings)
        self.watch.lap("steady")
        return steadied

    def start_reply(self) -> Reply:
        width, height = self.photo.size
        return {"model": self._model, "image": {"width": width, "height": height}, "timing_ms": {}}

    def __getstate__(self) -> dict[str, object]:
        """Another process can draw replies from the layouts that it holds, with no model of its own."""
        return {name: value for name, value in vars(self).items() if name != "predictor"}

    def timing(self) -> dict[str, float]:
        stages = self.watch.milliseconds
        return {stage: round(spent, 2) for stage, spent in (stages | {"total": sum(stages.values())}).items()}
