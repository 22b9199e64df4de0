"""The frameworks of sections 5, 8.2 and 9. They share the cues and trees."""

import numpy as np

from surface_layout.models.segments.analysis import Analysis, Likelihoods
from surface_layout.models.segments.methods.annealing import anneal
from surface_layout.models.segments.methods.crf import smooth
from surface_layout.models.segments.segmentation import segment
from surface_layout.models.segments.segments import Segments

SINGLE_SEGMENT_COUNT = 100  # the best in section 8.5


def run_method(analysis: Analysis, method: str, seed: int, beta: float = 1.0) -> Likelihoods:
    annealed = None
    if method == "multiple":
        segmentations = analysis.segmentations(seed)
    elif method == "single":
        segmentations = segment(analysis.graph(), [SINGLE_SEGMENT_COUNT], seed)
    elif method in ("superpixels", "crf"):
        segmentations = np.arange(len(analysis.measured.superpixels))[None]
    else:
        annealed = anneal(analysis, seed)
        segmentations = annealed.assignment[None]

    segments = Segments.unique(segmentations)
    analysis.watch.lap("segmentations")
    cues = analysis.cues.of_segments(segments)
    analysis.watch.lap("cues")
    # Segments from similar scenes help the subclasses and blur the main classes, so they have no say in those.
    own = segmentations[: len(analysis.model.parameters.segment_counts)]
    own_count = len(Segments.unique(own)) if len(own) < len(segmentations) else None
    # With one segmentation, Eq. 1 is simply each segment's own likelihood.
    answers = analysis.marginalise(segments, cues, main_from_first=own_count)
    if annealed and method == "annealing-average":
        answers = annealed.average
    if method == "crf":
        answers = smooth(answers, analysis.graph(), beta)
    uncorrected = analysis.uncorrected(segments, cues) if analysis.measured.network else None
    analysis.watch.lap("classifiers")
    return Likelihoods(answers, segmentations, uncorrected)
