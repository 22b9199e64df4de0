"""Training samples: the cues that serving computes, beside the truth."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

import app
from app.bulk.parallel import in_parallel
from app.training import codes, targets
from app.training.datasets import DataSet, Example
from app.training.facing import label_facing
from app.training.jobs import Arrays, Cache, model_in_worker, shared_with_workers
from app.vision.analysis import Analysis
from app.vision.arrays import Bytes, Floats
from app.vision.model import Model
from app.vision.resampling import resize_labels, size_of
from app.vision.segments import Segments
from app.vision.trees import Cues

_SET_SIZE_EXPONENT = 0.9


@dataclass(frozen=True)
class Seen:
    """A labelled photo, or its mirror image, as a model sees it."""

    analysis: Analysis
    rgb: Bytes
    labels: Bytes  # at the working resolution
    rng: np.random.Generator

    def counts(self, labels: Bytes) -> Floats:
        return self.analysis.scene.superpixels.histograms(labels, codes.COUNT)


def see(example: Example, model: Model, *, mirrored: bool = False) -> Seen:
    photo, labels = example.load()
    rgb = photo.rgb
    if mirrored:
        rgb, labels = np.ascontiguousarray(rgb[:, ::-1]), codes.MIRRORED[labels[:, ::-1]]
    analysis = Analysis.of(rgb, model)
    rng = np.random.default_rng([int(example.fingerprint, 16), mirrored])
    return Seen(analysis, rgb, resize_labels(labels, size_of(analysis.scene.rgb)), rng)


Sampler = Callable[[Seen, int], Arrays]


def sample_pairs(seen: Seen, wanted: int) -> Arrays:
    code = targets.majority_codes(seen.counts(seen.labels))
    same, differ = targets.same_label(*code[seen.analysis.scene.superpixels.pairs].T)
    chosen = seen.rng.permutation(np.flatnonzero(same | differ))[:wanted]
    return {**cue_table(seen.analysis.cues.of_pairs, chosen), "same": same[chosen], "weight": np.ones(len(chosen))}


def sample_segments(seen: Seen, wanted: int) -> Arrays:
    segments = Segments.unique(seen.analysis.segmentations(int(seen.rng.integers(2**31))))
    return describe_segments(seen, segments, wanted)


def describe_segments(seen: Seen, segments: Segments, wanted: int) -> Arrays:
    """About `wanted` of the segments. Large ones are drawn more often, and weights still follow area."""
    superpixels = seen.analysis.scene.superpixels
    code = targets.majority_codes(seen.counts(seen.labels))
    by_superpixel = segments.totals(np.eye(codes.COUNT)[code] * superpixels.area[:, None])
    area = by_superpixel.sum(axis=1) / superpixels.index.size
    chance = np.minimum(1, wanted * np.sqrt(area) / np.sqrt(area).sum())
    chosen = np.flatnonzero(seen.rng.random(len(area)) < chance)
    return {
        **cue_table(seen.analysis.cues.of_segments(segments), chosen),
        "weight": (area / chance)[chosen],
        "by_superpixel": by_superpixel[chosen].astype(np.float32),
        "by_pixel": segments.totals(seen.counts(label_facing(seen.rgb, seen.labels)))[chosen].astype(np.float32),
    }


def cue_table(cues: Cues, chosen: np.ndarray) -> Arrays:
    return {"names": np.array(list(cues)), "cues": np.array(list(cues.values()), np.float32).T[chosen]}


def collect(
    sampler: Sampler,
    model: Model,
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

    key = (example.fingerprint, mirrored, model.version, wanted, code_version())
    return cache.arrays(sampler.__name__, key, lambda: sampler(see(example, model, mirrored=mirrored), wanted))


@lru_cache
def code_version() -> str:
    """Samples from other cue code must not be taken from the cache."""
    root = Path(app.__file__).parent
    sources = [
        *sorted((root / "vision").rglob("*.py")),
        *sorted((root / "scenes").glob("*.py")),
        root / "photo.py",
        root / "training/facing.py",
        Path(__file__),
        Path(targets.__file__),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
