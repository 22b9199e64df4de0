"""The levels of spatial support of Table 4, as samplers and as segmentations."""

import numpy as np

from app.training import codes, targets
from app.training.facing import label_facing
from app.training.jobs import Arrays
from app.training.samples import Seen, cue_table, describe_segments
from app.vision.arrays import Ints
from app.vision.cues.colour import rgb_and_hsv
from app.vision.cues.statistics import named
from app.vision.cues.texture import filter_responses
from app.vision.methods import SINGLE_SEGMENT_COUNT
from app.vision.segmentation import segment
from app.vision.segments import Segments
from app.vision.trees import Cues


def true_segmentation(seen: Seen) -> Ints:
    return seen.analysis.graph().components(targets.majority_codes(seen.counts(seen.labels)))


def random_pixels(seen: Seen, count: int) -> tuple[Ints, Cues]:
    """Which pixels, and the cues that a pixel has by itself."""
    scene = seen.analysis.scene
    chosen = seen.rng.integers(seen.labels.size, size=min(count, 5000))
    y, x = np.divmod(chosen, seen.labels.shape[1])
    return chosen, {
        **named("location.L1", scene.placement.position[:, y, x].T, "xy"),
        **named("colour.C", rgb_and_hsv(scene.rgb[y, x].astype(np.float32)), "rgbhsv"),
        **named("texture.T1", np.abs(filter_responses(scene.rgb)[:, y, x].T)),
    }


def sample_single_pixels(seen: Seen, wanted: int) -> Arrays:
    chosen, cues = random_pixels(seen, wanted)
    given, with_facing = (
        np.eye(codes.COUNT, dtype=np.float32)[labels.ravel()[chosen]]
        for labels in (seen.labels, label_facing(seen.rgb, seen.labels))
    )
    weight = np.full(len(chosen), 1 / len(chosen))
    return {
        **cue_table(cues, np.arange(len(chosen))),
        "weight": weight,
        "by_superpixel": given,
        "by_pixel": with_facing,
    }


def sample_superpixels(seen: Seen, wanted: int) -> Arrays:
    return _sample(seen, np.arange(len(seen.analysis.scene.superpixels)), wanted)


def sample_single_segmentation(seen: Seen, wanted: int) -> Arrays:
    return _sample(seen, segment(seen.analysis.graph(), [SINGLE_SEGMENT_COUNT], 0)[0], wanted)


def sample_true_segmentation(seen: Seen, wanted: int) -> Arrays:
    return _sample(seen, true_segmentation(seen), wanted)


def sample_own_segmentations(seen: Seen, wanted: int) -> Arrays:
    """Without the segmentations that come from similar scenes."""
    found = seen.analysis.segmentations(int(seen.rng.integers(2**31)))
    return describe_segments(seen, Segments.unique(found[: len(seen.analysis.model.parameters.segment_counts)]), wanted)


def _sample(seen: Seen, assignment: Ints, wanted: int) -> Arrays:
    return describe_segments(seen, Segments.unique(assignment[None]), wanted)
