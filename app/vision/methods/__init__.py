"""The frameworks of sections 5, 8.2 and 9. Each gives (answers, superpixels) from the same cues and trees."""

import numpy as np

from app.vision.analysis import Analysis
from app.vision.arrays import Floats, Ints
from app.vision.methods.annealing import anneal
from app.vision.methods.crf import smooth
from app.vision.segmentation import segment
from app.vision.segments import Segments

SINGLE_SEGMENT_COUNT = 100  # the best in section 8.5


def run_method(analysis: Analysis, method: str, seed: int, beta: float) -> tuple[Floats, Ints]:
    """The answers, and the segmentations that they came from."""
    each_alone = np.arange(len(analysis.scene.superpixels))[None]
    match method:
        case "multiple":
            segmentations = analysis.segmentations(seed)
            return analysis.marginalise(Segments.unique(segmentations)), segmentations
        case "superpixels":
            return analysis.classify_each(each_alone[0]), each_alone
        case "single":
            segmentations = segment(analysis.graph(), [SINGLE_SEGMENT_COUNT], seed)
            return analysis.classify_each(segmentations[0]), segmentations
        case "crf":
            return smooth(analysis.classify_each(each_alone[0]), analysis.graph(), beta), each_alone
        case "annealing" | "annealing-average":
            annealed = anneal(analysis, seed)
            return annealed.final if method == "annealing" else annealed.average, annealed.assignment[None]
    raise ValueError(f"unknown method {method!r}")
