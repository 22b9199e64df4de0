"""The papers' pipeline as a Predictor."""

from surface_layout.core.arrays import Bytes
from surface_layout.core.hardware import Hardware
from surface_layout.core.layout import Layout
from surface_layout.core.photo import Photo
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.errors import ModelError
from surface_layout.models.model import Model
from surface_layout.models.predictor import Predictor
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.cues import FAMILIES
from surface_layout.models.segments.methods import run_method
from surface_layout.models.segments.model import HOMOGENEITY, LABELS, MAJORITY, SAME_LABEL, SegmentsModel
from surface_layout.models.segments.turns import turn_walls


class SegmentsPredictor(Predictor):
    model: SegmentsModel

    def __init__(self, model: Model, hardware: Hardware) -> None:
        if unknown := set(model.parameters.cue_families) - FAMILIES.keys():
            raise ModelError(f"The model {model.name} needs the cues {sorted(unknown)}. Upgrade surface-layout.")
        self.model = SegmentsModel.of(model, hardware)
        for name in (SAME_LABEL, HOMOGENEITY, LABELS, MAJORITY):
            self.model.trees(name)
        self._network = self.model.network

    def _infer(self, photo: Photo, watch: Stopwatch, method: str, seed: int, beta: float) -> tuple[Layout, Bytes]:
        analysis = Analysis.of(photo.rgb, self.model, watch)
        likelihoods, measured = run_method(analysis, method, seed, beta), analysis.measured
        surfaces = analysis.to_pixels(likelihoods)
        if self.model.parameters.measured_turns:
            turn_walls(surfaces, measured)
        layout = Layout(
            surfaces,
            photo.size,
            horizon=measured.horizon,
            superpixels=measured.superpixels.index,
            segmentations=likelihoods.segmentations,
            scene_prior=measured.prior.surfaces if measured.prior else None,
            terrains=measured.network.terrain if measured.network else None,
            furniture=measured.network.furniture if measured.network else None,
        )
        return layout, measured.rgb
