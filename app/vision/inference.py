"""The steps of Figure 11, one function each. Training calls the same ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from app.vision.arrays import Bytes, Floats, Ints
from app.vision.classes import ANSWERS, ROWS, Surface, normalise_answers, to_surfaces
from app.vision.cues import SceneCues
from app.vision.layout import Layout
from app.vision.manifest import Blend
from app.vision.model import HOMOGENEITY, LABELS, SAME_LABEL, Model
from app.vision.resampling import Size
from app.vision.scene import Scene, observe
from app.vision.segmentation import Graph, segment
from app.vision.segments import Segments
from app.vision.stopwatch import Stopwatch
from app.vision.trees import Cues, sigmoid


@dataclass(frozen=True)
class Analysis:
    """One photo as one model sees it."""

    model: Model
    scene: Scene
    cues: SceneCues

    @classmethod
    def of(cls, rgb: Bytes, model: Model, watch: Stopwatch | None = None) -> "Analysis":
        watch = watch or Stopwatch()
        scene = observe(rgb, model.parameters, model.network, watch)
        cues = SceneCues(scene, model.parameters.cue_families)
        watch.lap("cues")
        return cls(model, scene, cues)

    def graph(self) -> Graph:
        """Adjacent superpixels with their same-label likelihoods."""
        log_odds = self.model.trees(SAME_LABEL).scores(self.cues.of_pairs())[0]
        return Graph.of(len(self.scene.superpixels), self.scene.superpixels.pairs, log_odds)

    def segmentations(self, seed: int) -> Ints:
        return segment(self.graph(), self.model.parameters.segment_counts, seed)

    def classify(self, cues: Cues, file_name: str = LABELS) -> Floats:
        """(answers, segments): one-against-all likelihoods, normalised within each question."""
        trees = self.model.trees(file_name)
        scores = dict(zip(trees.output_names, trees.scores(cues), strict=True))
        scores["other_support"] = -scores["navigable"]  # a question with two answers needs one classifier
        return normalise_answers(sigmoid(np.array([scores[name] for name in ANSWERS])))

    def marginalise(self, segments: Segments, cues: Cues) -> Floats:
        """Eq. 1. (answers, superpixels)."""
        homogeneity = sigmoid(self.model.trees(HOMOGENEITY).scores(cues)[0])
        return normalise_answers(segments.spread((homogeneity * self.classify(cues)).T, len(self.scene.superpixels)).T)

    def to_pixels(self, answers: Floats) -> Floats:
        """(answers, superpixels) to (surfaces, h, w), blended with the network's finer view if there is one."""
        index, network = self.scene.superpixels.index, self.scene.network
        blends = [self.model.manifest.blend.get(question, Blend()) for question in ROWS]
        counts = [rows.stop - rows.start for rows in ROWS.values()]
        own = np.repeat([blend.segments for blend in blends], counts)[:, None] * np.log(answers.clip(1e-6))
        if network is None:
            return to_surfaces(normalise_answers(np.exp(own))).astype(np.float32).take(index, axis=1)
        pixels = own.astype(np.float32).take(index, axis=1)
        for rows, blend in zip(ROWS.values(), blends, strict=True):
            pixels[rows] += np.float32(blend.network) * network.answers[rows]
        return to_surfaces(normalise_answers(np.exp(pixels, out=pixels)))


def infer(rgb: Bytes, photo_size: Size, model: Model, seed: int, watch: Stopwatch) -> Layout:
    analysis = Analysis.of(rgb, model, watch)
    segmentations = analysis.segmentations(seed)
    segments = Segments.unique(segmentations)
    watch.lap("segmentations")
    cues = analysis.cues.of_segments(segments)
    watch.lap("cues")
    answers = analysis.marginalise(segments, cues)
    watch.lap("classifiers")

    scene = analysis.scene
    surfaces = analysis.to_pixels(answers)
    horizon = scene.horizon
    shows_scene = shows_a_scene(scene.rgb)
    if not shows_scene:
        surfaces[Surface.OTHER_SUPPORT] += surfaces[Surface.GROUND]
        surfaces[Surface.GROUND] = 0
        horizon = None
    watch.lap("maps")
    return Layout(surfaces, photo_size, horizon, shows_scene, scene.superpixels.index, segmentations)


def shows_a_scene(rgb: Bytes) -> bool:
    """False for a blank frame, a covered lens or noise, where classifiers would guess ground from position alone.

    A scene has detail at a middling scale: more than a smooth glow has, and more than pixel noise leaves there.
    """
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY).astype(np.float32)

    def detail(image: np.ndarray, share: float) -> float:
        return float(np.quantile(np.abs(cv2.Laplacian(image, cv2.CV_32F)[1:-1, 1:-1]), share))

    coarse = cv2.resize(grey, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
    if min(coarse.shape) < 3:
        return False
    medium = cv2.resize(grey, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    return detail(coarse, 0.98) > 5 and detail(coarse, 0.98) > 0.72 * detail(medium, 0.98)
