"""The steps of Figure 11, one method each. Training calls the same ones."""

from dataclasses import dataclass

import numpy as np

from surface_layout.core.arrays import Bytes, Floats, Ints
from surface_layout.core.classes import ANSWERS, QUESTIONS, ROWS, normalise_answers, to_surfaces
from surface_layout.core.stopwatch import Stopwatch
from surface_layout.models.manifest import Blend
from surface_layout.models.segments.cues import PhotoCues
from surface_layout.models.segments.measurements import Measurements, measure
from surface_layout.models.segments.model import HOMOGENEITY, LABELS, SAME_LABEL, SCENE_SAME_LABEL, SegmentsModel
from surface_layout.models.segments.segmentation import Graph, segment
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues, sigmoid


@dataclass(frozen=True)
class Likelihoods:
    """What a method makes of the superpixels."""

    answers: Floats  # (answers, superpixels)
    segmentations: Ints  # (k, superpixels): those that the answers came from
    uncorrected: Floats | None  # like `answers`, from the network alone over the same segments


@dataclass(frozen=True)
class Analysis:
    """One photo as one model sees it."""

    model: SegmentsModel
    measured: Measurements
    cues: PhotoCues
    watch: Stopwatch

    @classmethod
    def of(cls, rgb: Bytes, model: SegmentsModel, watch: Stopwatch | None = None) -> Analysis:
        watch = watch or Stopwatch()
        measured = measure(rgb, model, watch)
        cues = PhotoCues(measured, model.parameters.cue_families)
        watch.lap("cues")
        return cls(model, measured, cues, watch)

    def graph(self, classifier: str = SAME_LABEL) -> Graph:
        """Adjacent superpixels with their same-label likelihoods."""
        log_odds = self.model.trees(classifier).scores(self.cues.of_pairs)[0]
        return Graph.of(len(self.measured.superpixels), self.measured.superpixels.pairs, log_odds)

    def segmentations(self, seed: int) -> Ints:
        parameters = self.model.parameters
        found = segment(self.graph(), parameters.segment_counts, seed)
        if parameters.scene_segment_counts:
            found = np.vstack([found, segment(self.graph(SCENE_SAME_LABEL), parameters.scene_segment_counts, seed)])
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

    def marginalise(self, segments: Segments, cues: Cues, *, main_from_first: int | None = None) -> Floats:
        """Eq. 1. (answers, superpixels). The main classes may be left to the first so many segments."""
        answers = self.classify(cues)
        answers[ROWS["main"], main_from_first or len(segments) :] = 0
        return self._by_homogeneity(segments, cues, answers)

    def uncorrected(self, segments: Segments, cues: Cues) -> Floats:
        """Eq. 1 over what the label trees start from: the network's mean in each segment."""
        log_odds = np.array([cues[f"network.log_odds_{name}"] for name in ANSWERS])
        return self._by_homogeneity(segments, cues, normalise_answers(sigmoid(log_odds)))

    def _by_homogeneity(self, segments: Segments, cues: Cues, answers: Floats) -> Floats:
        homogeneity = sigmoid(self.model.trees(HOMOGENEITY).scores(cues)[0])
        return normalise_answers(segments.spread((homogeneity * answers).T, len(self.measured.superpixels)).T)

    def scene_evidence(self) -> Floats:
        """(answers, superpixels): log likelihood ratios, all 0 in a model without label transfer."""
        prior, area = self.measured.prior, self.measured.superpixels.area
        if not prior or prior.evidence is None:
            return np.zeros((len(ANSWERS), len(area)))
        return self.measured.superpixels.grid_sums(prior.evidence).T / area

    def to_pixels(self, likelihoods: Likelihoods) -> Floats:
        """(surfaces, h, w), blended with the network's finer view if there is one."""
        index, network = self.measured.superpixels.index, self.measured.network_answers
        by_question = {question: self.model.manifest.blend.get(question, Blend()) for question in ROWS}
        blends = [by_question[question] for question, answers in QUESTIONS.items() for _ in answers]
        own = np.array([[blend.segments] for blend in blends]) * logarithm(likelihoods.answers)
        own += np.array([[blend.scenes] for blend in blends]) * self.scene_evidence()
        if network is None or likelihoods.uncorrected is None:
            return to_surfaces(normalise_answers(np.exp(own))).astype(np.float32).take(index, axis=1)
        own += np.array([[blend.uncorrected] for blend in blends]) * logarithm(likelihoods.uncorrected)
        pixels = own.astype(np.float32).take(index, axis=1)
        for plane, seen, blend in zip(pixels, network, blends, strict=True):
            plane += np.float32(blend.network) * seen
        # The floor keeps products of answers out of the subnormal range, where arithmetic is slow.
        return to_surfaces(normalise_answers(np.exp(pixels.clip(-25, 25, out=pixels), out=pixels)))


def logarithm(answers: Floats) -> Floats:
    return np.log(answers.clip(1e-6))
