"""Training samples: the cues that serving computes, beside the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.resampling import resize_labels, size_of
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.trees import Cues
from surface_layout.training.data import codes
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.data.facing import label_facing
from surface_layout.training.jobs import Arrays, Cache, model_in_worker, shared_with_workers
from surface_layout.training.trees import targets

_SET_SIZE_EXPONENT = 0.9


@dataclass(frozen=True)
class LabelledPhoto:
    """A labelled photo, or its mirror image, as a model sees it."""

    analysis: Analysis
    rgb: Bytes
    labels: Bytes  # at the working resolution
    rng: np.random.Generator

    def counts(self, labels: Bytes) -> Floats:
        return self.analysis.measured.superpixels.histograms(labels, codes.COUNT)


def analyse(example: Example, model: SegmentsModel, *, mirrored: bool = False) -> LabelledPhoto:
    photo, labels = example.load()
    rgb = photo.rgb
    if mirrored:
        rgb, labels = np.ascontiguousarray(rgb[:, ::-1]), codes.MIRRORED[labels[:, ::-1]]
    analysis = Analysis.of(rgb, model)
    rng = np.random.default_rng([int(example.fingerprint, 16), mirrored])
    return LabelledPhoto(analysis, rgb, resize_labels(labels, size_of(analysis.measured.rgb)), rng)


Sampler = Callable[[LabelledPhoto, int], Arrays]


def sample_pairs(labelled: LabelledPhoto, wanted: int) -> Arrays:
    code = targets.majority_codes(labelled.counts(labelled.labels))
    same, differ = targets.same_label(*code[labelled.analysis.measured.superpixels.pairs].T)
    chosen = labelled.rng.permutation(np.flatnonzero(same | differ))[:wanted]
    return {**cue_table(labelled.analysis.cues.of_pairs, chosen), "same": same[chosen], "weight": np.ones(len(chosen))}


def sample_segments(labelled: LabelledPhoto, wanted: int) -> Arrays:
    segments = Segments.unique(labelled.analysis.segmentations(int(labelled.rng.integers(2**31))))
    return describe_segments(labelled, segments, wanted)


def describe_segments(labelled: LabelledPhoto, segments: Segments, wanted: int) -> Arrays:
    """About `wanted` of the segments. Large ones are drawn more often, and weights still follow area."""
    superpixels = labelled.analysis.measured.superpixels
    code = targets.majority_codes(labelled.counts(labelled.labels))
    by_superpixel = segments.totals(np.eye(codes.COUNT)[code] * superpixels.area[:, None])
    area = by_superpixel.sum(axis=1) / superpixels.index.size
    chance = np.minimum(1, wanted * np.sqrt(area) / np.sqrt(area).sum())
    chosen = np.flatnonzero(labelled.rng.random(len(area)) < chance)
    return {
        **cue_table(labelled.analysis.cues.of_segments(segments), chosen),
        "weight": (area / chance)[chosen],
        "by_superpixel": by_superpixel[chosen].astype(np.float32),
        "by_pixel": segments.totals(labelled.counts(label_facing(labelled.rgb, labelled.labels)))[chosen].astype(
            np.float32
        ),
    }


def cue_table(cues: Cues, chosen: np.ndarray) -> Arrays:
    return {"names": np.array(list(cues)), "cues": np.array(list(cues.values()), np.float32).T[chosen]}


def collect(
    sampler: Sampler,
    model: SegmentsModel,
    sets: Sequence[DataSet],
    total: int,
    cache: Cache,
    jobs: int,
    *,
    photos: int | None = None,
) -> Arrays:
    """About `total` samples from at most `photos` of each set, joined.

    A set's share of the samples and of their weight grows more slowly than its size, so that a large
    set does not drown a small one. Each photo also counts in mirror image.
    """
    sets = [data for data in sets if data.examples]
    shares = np.array([len(data.examples) for data in sets]) ** _SET_SIZE_EXPONENT
    parts = []
    with shared_with_workers(model) as folder:
        for data, share in zip(sets, shares / shares.sum(), strict=True):
            examples = data.examples[:: -(-len(data.examples) // (photos or len(data.examples)))]
            views = [(example, mirrored) for example in examples for mirrored in (False, True)]
            work = partial(_sample, sampler, folder, int(total * share / len(views)) + 1, cache)
            title = f"{data.name}: {sampler.__name__.replace('_', ' ')}"
            for (example, _), part in zip(views, in_parallel(work, views, jobs, title), strict=True):
                photo = np.full(len(part["weight"]), example.number)
                parts.append({**part, "weight": part["weight"] * share / len(views), "photo": photo})
    return joined(parts)


def joined(parts: Sequence[Arrays]) -> Arrays:
    return {key: parts[0][key] if key == "names" else np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _sample(sampler: Sampler, folder: Path, wanted: int, cache: Cache, view: tuple[Example, bool]) -> Arrays:
    example, mirrored = view
    model = model_in_worker(folder)

    key = (example.fingerprint, mirrored, model.version, wanted)
    return cache.arrays(sampler.__name__, key, lambda: sampler(analyse(example, model, mirrored=mirrored), wanted))
