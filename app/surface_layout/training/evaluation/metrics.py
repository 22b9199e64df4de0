"""The figures of merit. Each photo gives a tally; tallies add up, so resampling photos gives intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from surface_layout.core.arrays import Bytes, Floats
from surface_layout.core.classes import MAIN_NAMES, QUESTIONS, SUBCLASS_NAMES, VERTICAL, MainLabel
from surface_layout.core.layout import Layout, Maps
from surface_layout.core.limits import FREE_LEVEL
from surface_layout.core.resampling import resize_labels
from surface_layout.navigation.contours import threshold
from surface_layout.training.data import codes

SAFE = threshold(FREE_LEVEL)
CONFIDENCE_BINS = 15
_MAIN_OF = np.array([codes.settled_in(group) for group in QUESTIONS["main"].values()])  # (3, codes)
_FACED = [codes.LEFT, codes.CENTER, codes.RIGHT]
_SUBCLASSED = [*_FACED, codes.POROUS, codes.SOLID, codes.ANY_PLANAR]
_SUBCLASS_IS_RIGHT = codes.ALLOWS[_SUBCLASSED][:, VERTICAL]

Tally = dict[str, Floats]


def confusions(by_code: Callable[[np.ndarray, int], Floats], main: np.ndarray, subclasses: np.ndarray) -> Tally:
    """`by_code` turns each sample's choice among so many into a (codes, choices) table of areas."""
    return {
        "main": _MAIN_OF @ by_code(main, 3),
        "subclass": by_code(subclasses.argmax(axis=1), 5)[_SUBCLASSED],
        "facing": by_code(subclasses[:, :3].argmax(axis=1), 3)[_FACED],
    }


def tally(maps: Maps, labels: Bytes) -> Tally:
    """Shares of the photo's pixels, so that every photo counts the same whatever its size."""
    truth = resize_labels(labels, maps.size).ravel().astype(np.intp)

    def stack(names: Sequence[str]) -> Bytes:
        return np.stack([maps.confidence[name].ravel() for name in names], axis=1)

    def by_code(predicted: np.ndarray, count: int) -> Floats:
        return np.bincount(truth * count + predicted, minlength=codes.COUNT * count).reshape(-1, count) / truth.size

    main, subclasses = maps.main.ravel() - MainLabel.SUPPORT, stack(SUBCLASS_NAMES)
    labelled = _MAIN_OF.sum(axis=0)[truth] > 0
    confidence = np.maximum.reduce([maps.confidence[name].ravel() for name in MAIN_NAMES])[labelled] / 255
    bins = np.minimum((confidence * CONFIDENCE_BINS).astype(int), CONFIDENCE_BINS - 1)
    columns = (None, confidence, _MAIN_OF[main, truth][labelled])
    safe = by_code(maps.confidence["navigable"].ravel() >= SAFE, 2)
    other = safe[codes.OTHER_SUPPORT]
    return {
        **confusions(by_code, main, subclasses),
        "safe": safe,
        "other_support_free": np.array([other[1] / other.sum(), 1]) if other.any() else np.zeros(2),
        "reliability": np.array([np.bincount(bins, column, CONFIDENCE_BINS) for column in columns]) / truth.size,
    }


def tally_terrain(layout: Layout, truth: Bytes) -> Tally:
    """Of the pixels that have a terrain code and that the model calls ground: the share that is right, and all."""
    if layout.terrains is None:
        return {"terrain": np.zeros(2)}
    found, truth = layout.terrain_map(), resize_labels(truth, layout.map_size())
    counted = (found > 0) & (truth > 0)
    return {
        "terrain": np.array([codes.TERRAIN_ALLOWS[truth[counted], found[counted] - 1].sum(), counted.sum()])
        / found.size
    }


def tally_horizon(found: tuple[float, float] | None, truth: tuple[float, ...] | None, height: int) -> Tally:
    """The score and the number of photos that count. No estimate scores nothing."""
    error = np.abs(np.subtract(found, truth)).max() / height if found and truth else np.inf
    return {"horizon": np.array([max(0.0, 1 - error / 0.25), truth is not None])}


def _percent(part: float, whole: float) -> float:
    return float(100 * part / whole) if whole else np.nan


def _accuracy(confusion: Floats, is_right: np.ndarray) -> float:
    return _percent(confusion[is_right].sum(), float(confusion.sum()) * _has_two_classes(confusion))


def _has_two_classes(confusion: Floats) -> bool:
    """With labels of one class alone, a model that says the same everywhere would score 100%."""
    return bool(np.count_nonzero(confusion.sum(axis=1)) > 1)


def accuracies(total: Tally) -> dict[str, float]:
    return {
        "main": _accuracy(total["main"], np.eye(3, dtype=bool)),
        "subclass": _accuracy(total["subclass"], _SUBCLASS_IS_RIGHT),
        "facing": _accuracy(total["facing"], np.eye(3, dtype=bool)),
    }


def metrics(total: Tally) -> dict[str, float]:
    """In percent, or centimetres; NaN where these photos have no labels to measure it with."""
    safe = total["safe"]
    share, confidence, right = total["reliability"]
    (free, blocked), errors = total["rays"], total["range_errors"].cumsum()
    tells_ground = bool(safe[codes.GROUND].any() and safe[codes.GROUND + 1 :].any())
    tells_main = _has_two_classes(total["main"])
    fractions = {
        "safe_precision": (safe[codes.GROUND, 1], safe[1:, 1].sum() * tells_ground),
        "safe_recall": (safe[codes.GROUND, 1], safe[codes.GROUND].sum()),
        "wrongly_free_or_blocked": (safe[2:, 1].sum() + safe[codes.GROUND, 0], safe[1:].sum() * tells_ground),
        "not_navigable_called_free": tuple(total["other_support_free"]),
        "terrain": tuple(total["terrain"]),
        "calibration_error": (np.abs(confidence - right).sum(), share.sum() * tells_main),
        "horizon_auc": tuple(total["horizon"]),
        "range_error_cm": (np.searchsorted(errors, errors[-1] / 2) / 1000, float(errors[-1] > 0) * tells_ground),
        "rays_overshooting": (free[1], free[0] * tells_ground),
        "rays_unknown": (free[2], free[0]),
        "blocked_rays_overshooting": (blocked[1], blocked[0]),
    }
    return accuracies(total) | {name: _percent(part, whole) for name, (part, whole) in fractions.items()}


@dataclass(frozen=True)
class Tallies:
    """A row per photo."""

    rows: Tally

    @classmethod
    def of(cls, tallies: Sequence[Tally]) -> Tallies:
        # Photos without a camera have a single zero for their range errors, to save memory.
        return cls({key: np.array(np.broadcast_arrays(*(one[key] for one in tallies))) for key in tallies[0]})

    def __len__(self) -> int:
        return len(self.rows["main"])

    def total(self, repeats: np.ndarray | None = None) -> Tally:
        repeats = np.ones(len(self)) if repeats is None else repeats
        return {key: np.tensordot(repeats, rows, 1) for key, rows in self.rows.items()}

    @cached_property
    def resampled(self) -> list[dict[str, float]]:
        return [metrics(self.total(repeats)) for repeats in bootstrap_draws(len(self))]

    def report(self) -> dict[str, Any]:
        """Plain data, ready for JSON."""
        total, draws = self.total(), self.resampled
        share, confidence, right = total["reliability"][:, total["reliability"][0] > 0]
        rows = {"main": MAIN_NAMES, "subclass": (*SUBCLASS_NAMES, "planar"), "facing": SUBCLASS_NAMES[:3]}
        return {
            "photos": len(self),
            "figures": {
                name: {"value": round(value, 2), "interval_95": interval([draw[name] for draw in draws])}
                for name, value in metrics(total).items()
                if not np.isnan(value)
            },
            "confusion": {
                key: {
                    name: dict(zip(names, (row / row.sum()).round(4).tolist(), strict=False))
                    for name, row in zip(names, total[key], strict=True)
                    if row.any()
                }
                for key, names in rows.items()
            },
            "reliability": {
                "share": (share / share.sum()).round(5).tolist(),
                "confidence": (confidence / share).round(4).tolist(),
                "accuracy": (right / share).round(4).tolist(),
            },
        }


def bootstrap_draws(photos: int) -> np.ndarray:
    """(1000, photos): how often each is drawn. Always the same draws, so that two models' figures pair up."""
    return np.random.default_rng(0).multinomial(photos, np.full(photos, 1 / photos), 1000)


def interval(draws: Sequence[float]) -> list[float]:
    return [round(float(bound), 2) for bound in np.nanpercentile(draws, [2.5, 97.5])]
