"""The steps of Figure 11, one method each. Training calls the same ones."""

from dataclasses import dataclass

import numpy as np

from app.vision.arrays import Bytes, Floats, Ints
from app.vision.classes import ANSWERS, ROWS, normalise_answers, to_surfaces
from app.vision.cues import SceneCues
from app.vision.manifest import Blend
from app.vision.model import HOMOGENEITY, LABELS, SAME_LABEL, SCENE_SAME_LABEL, Model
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
    watch: Stopwatch

    @classmethod
    def of(cls, rgb: Bytes, model: Model, watch: Stopwatch | None = None) -> "Analysis":
        watch = watch or Stopwatch()
        scene = observe(rgb, model, watch)
        cues = SceneCues(scene, model.parameters.cue_families)
        watch.lap("cues")
        return cls(model, scene, cues, watch)

    def graph(self, classifier: str = SAME_LABEL) -> Graph:
        """Adjacent superpixels with their same-label likelihoods."""
        log_odds = self.model.trees(classifier).scores(self.cues.of_pairs)[0]
        return Graph.of(len(self.scene.superpixels), self.scene.superpixels.pairs, log_odds)

    def segmentations(self, seed: int) -> Ints:
        parameters = self.model.parameters
        found = segment(self.graph(), parameters.segment_counts, seed)
        if parameters.scene_segment_counts:
            found = np.vstack([found, segment(self.graph(SCENE_SAME_LABEL), parameters.scene_segment_counts, seed)])
        self.watch.lap("segmentations")
        return found

    def classify(self, cues: Cues) -> Floats:
        """(answers, segments): one-against-all likelihoods, normalised within each question."""
        trees = self.model.trees(LABELS)
        scores = dict(zip(trees.output_names, trees.scores(cues), strict=True))
        scores["other_support"] = -scores["navigable"]  # a question with two answers needs one classifier
        return normalise_answers(sigmoid(np.array([scores[name] for name in ANSWERS])))

    def classify_each(self, assignment: Ints) -> Floats:
        """(answers, superpixels): the likelihoods of each superpixel's segment in one segmentation."""
        segments = Segments.unique(assignment[None])
        return segments.spread(self.classify(self.cues.of_segments(segments)).T, len(assignment)).T.copy()

    def marginalise(self, segments: Segments, cues: Cues | None = None) -> Floats:
        """Eq. 1. (answers, superpixels)."""
        cues = cues or self.cues.of_segments(segments)
        self.watch.lap("cues")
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
        # The floor keeps products of answers out of the subnormal range, where arithmetic is slow.
        return to_surfaces(normalise_answers(np.exp(np.maximum(pixels, -25, out=pixels), out=pixels)))
