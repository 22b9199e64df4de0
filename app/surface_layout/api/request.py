"""What every reply starts from and ends with."""

from dataclasses import dataclass, field

from surface_layout.api.options import Options
from surface_layout.core.layout import Layout
from surface_layout.core.limits import MAX_MEGAPIXELS
from surface_layout.core.photo import Photo, PhotoSource, read_photo
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.models.predictor import Predictor
from surface_layout_client.replies import ModelId, Reply


@dataclass
class Request:
    """One photo put to one model, with any files that came beside it."""

    predictor: Predictor
    source: PhotoSource | Photo
    attachments: dict[str, bytes] = field(default_factory=dict)
    max_megapixels: float = MAX_MEGAPIXELS
    watch: Stopwatch = field(init=False)
    photo: Photo = field(init=False)
    _layouts: dict[object, Layout] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.watch = Stopwatch()
        self.photo = read_photo(self.source, self.max_megapixels)
        self.watch.lap("decode")

    def layout(self, options: Options) -> Layout:
        """Computed once, however many replies are drawn from it."""
        key = options.method, options.seed, options.beta
        if key not in self._layouts:
            self._layouts[key] = self.predictor.predict(
                self.photo, self.watch, method=options.method, seed=options.seed, beta=options.beta
            )
        return self._layouts[key]

    def start_reply(self) -> Reply:
        model, (width, height) = self.predictor.model, self.photo.size
        named: ModelId = {"name": model.name, "version": model.version}
        return {"model": named, "image": {"width": width, "height": height}, "timing_ms": {}}

    def timing(self) -> dict[str, float]:
        stages = self.watch.milliseconds
        return {stage: round(spent, 2) for stage, spent in (stages | {"total": sum(stages.values())}).items()}
