"""The levels of spatial support of Table 4, as samplers and as segmentations."""

import numpy as np

from surface_layout.core.arrays import Ints
from surface_layout.models.segments.cues.colour import rgb_and_hsv
from surface_layout.models.segments.cues.statistics import named
from surface_layout.models.segments.cues.texture import filter_responses
from surface_layout.models.segments.methods import SINGLE_SEGMENT_COUNT
from surface_layout.models.segments.segmentation import segment
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues
from surface_layout.training.data import codes
from surface_layout.training.data.facing import label_facing
from surface_layout.training.jobs import Arrays
from surface_layout.training.trees import targets
from surface_layout.training.trees.samples import LabelledPhoto, cue_table, describe_segments


def true_segmentation(labelled: LabelledPhoto) -> Ints:
    return labelled.analysis.graph().components(targets.majority_codes(labelled.counts(labelled.labels)))


def random_pixels(labelled: LabelledPhoto, count: int) -> tuple[Ints, Cues]:
    """Which pixels, and the cues that a pixel has by itself."""
    measured = labelled.analysis.measured
    chosen = labelled.rng.integers(labelled.labels.size, size=min(count, 5000))
    y, x = np.divmod(chosen, labelled.labels.shape[1])
    return chosen, {
        **named("location.L1", measured.placement.position[:, y, x].T, "xy"),
        **named("colour.C", rgb_and_hsv(measured.rgb[y, x].astype(np.float32)), "rgbhsv"),
        **named("texture.T1", np.abs(filter_responses(measured.rgb)[:, y, x].T)),
    }


def sample_single_pixels(labelled: LabelledPhoto, wanted: int) -> Arrays:
    chosen, cues = random_pixels(labelled, wanted)
    given, with_facing = (
        np.eye(codes.COUNT, dtype=np.float32)[labels.ravel()[chosen]]
        for labels in (labelled.labels, label_facing(labelled.rgb, labelled.labels))
    )
    weight = np.full(len(chosen), 1 / len(chosen))
    return {
        **cue_table(cues, np.arange(len(chosen))),
        "weight": weight,
        "by_superpixel": given,
        "by_pixel": with_facing,
    }


def sample_superpixels(labelled: LabelledPhoto, wanted: int) -> Arrays:
    return _sample(labelled, np.arange(len(labelled.analysis.measured.superpixels)), wanted)


def sample_single_segmentation(labelled: LabelledPhoto, wanted: int) -> Arrays:
    return _sample(labelled, segment(labelled.analysis.graph(), [SINGLE_SEGMENT_COUNT], 0)[0], wanted)


def sample_true_segmentation(labelled: LabelledPhoto, wanted: int) -> Arrays:
    return _sample(labelled, true_segmentation(labelled), wanted)


def sample_own_segmentations(labelled: LabelledPhoto, wanted: int) -> Arrays:
    """Without the segmentations that come from similar scenes."""
    found = labelled.analysis.segmentations(int(labelled.rng.integers(2**31)))
    return describe_segments(
        labelled, Segments.unique(found[: len(labelled.analysis.model.parameters.segment_counts)]), wanted
    )


def _sample(labelled: LabelledPhoto, assignment: Ints, wanted: int) -> Arrays:
    return describe_segments(labelled, Segments.unique(assignment[None]), wanted)
