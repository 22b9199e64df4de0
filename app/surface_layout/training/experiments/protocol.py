"""Which photos train what, and which are tested (section 7)."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from surface_layout.errors import DataSetError
from surface_layout.training.data.examples import DataSet

INDICES_FILE = "rand_indices.mat"
FOLDS = 5


@dataclass(frozen=True)
class Fold:
    train: DataSet
    test: DataSet


@dataclass(frozen=True)
class Protocol:
    for_same_label: DataSet
    folds: list[Fold]
    description: str


def _pick(data: DataSet, places: np.ndarray) -> DataSet:
    return replace(data, examples=tuple(data.examples[place] for place in places))


def cross_validation(data: DataSet, order: np.ndarray) -> list[Fold]:
    """Consecutive blocks of `order` are tested in turn."""
    if len(order) < FOLDS:
        raise DataSetError(f"{data.name} has too few labelled photos for {FOLDS}-fold cross-validation.")
    blocks = np.array_split(order, FOLDS)
    return [Fold(_pick(data, order[~np.isin(order, block)]), _pick(data, block)) for block in blocks]


def shuffled(data: DataSet) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(data.examples))


def random_protocol(data: DataSet, test: DataSet | None) -> Protocol:
    """The paper's proportions: a sixth of the photos for the same-label classifier."""
    order = shuffled(data)
    if len(order) <= FOLDS:
        raise DataSetError(f"{data.name} has {len(order)} labelled photos; the experiments need at least {FOLDS + 1}.")
    first, rest = np.split(order, [len(order) // (FOLDS + 1)])
    if test:
        description = f"trained on {data.name} ({len(order)} photos), tested on {test.name} ({len(test.examples)})"
        return Protocol(_pick(data, first), [Fold(_pick(data, rest), test)], description)
    description = f"{FOLDS}-fold cross-validation on {len(rest)} photos of {data.name}"
    return Protocol(_pick(data, first), cross_validation(data, rest), description)


def paper_protocol(data: DataSet, path: Path) -> Protocol:
    """`data` must be in the order of allimsegs2.mat, which the file's indices count from 1."""
    try:
        content = loadmat(path)
        first, rest = (content[name].ravel().astype(int) - 1 for name in ("cluster_images", "cv_images"))
    except (KeyError, ValueError, OSError, MatReadError) as error:
        raise DataSetError(f"{path} must hold cluster_images and cv_images ({error}).") from error
    both = np.concatenate([first, rest])
    if len(np.unique(both)) < len(both) or both.min() < 0 or both.max() >= len(data.examples) or len(rest) % FOLDS:
        raise DataSetError(
            f"{path} does not split these {len(data.examples)} photos: expected distinct indices from 1."
        )
    return Protocol(
        _pick(data, first), cross_validation(data, rest), f"the cross-validation of {INDICES_FILE} on {data.name}"
    )
