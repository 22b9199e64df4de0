"""How many matches the scene prior wants, and whether it would help `default`. On held-out training photos only."""

import sys
from functools import cache

import cv2
import joblib
import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.measuring import data_folder, print_table
from surface_layout import SurfaceLayout
from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.classes import ROWS, to_answers
from surface_layout.core.hardware import Hardware
from surface_layout.core.photo import read_photo
from surface_layout.core.resampling import resize_labels
from surface_layout.models.network.session import Session
from surface_layout.models.network.transformer import PATCH, to_input
from surface_layout.models.segments.model import BACKBONE
from surface_layout.models.segments.similar_scenes import gist
from surface_layout.models.segments.similar_scenes.entry import make_entry
from surface_layout.models.segments.similar_scenes.index import prior_of
from surface_layout.models.store import open_model
from surface_layout.training.data import codes
from surface_layout.training.data.datasets import open_data_set
from surface_layout.training.data.examples import Example
from surface_layout.training.train import split
from surface_layout.training.trees import targets

SIDE = 32  # everything is compared on a grid this fine


def held_out() -> list[Example]:
    sets = [open_data_set(data_folder() / name / "train") for name in ("stanford", "siftflow", "nyu")]
    return [example for data in split(sets)[1] for example in data.examples]


def on_grid(surfaces: np.ndarray) -> np.ndarray:
    """(cells, answers): log probabilities."""
    planes = np.array([cv2.resize(plane, (SIDE, SIDE)) for plane in surfaces])
    return np.log(to_answers(planes + 1e-4)).reshape(-1, SIDE * SIDE).T


def truth_of(examples: list[Example]) -> dict[str, np.ndarray]:
    labels = np.concatenate([resize_labels(example.load()[1], (SIDE, SIDE)).ravel() for example in examples])
    return {
        question: targets.answer_shares(np.eye(codes.COUNT)[labels], question).T for question in ("main", "subclass")
    }


def accuracy(scores: np.ndarray, truth: np.ndarray) -> str:
    return f"{100 * truth[np.arange(len(truth)), scores.argmax(axis=1)].sum() / truth.sum():.2f}"


def match_counts() -> None:
    index, examples = open_model("similar-scenes").scenes, held_out()
    truth, matches = (
        truth_of(examples),
        [index.matches(gist.describe(example.load()[0].rgb), 200) for example in examples],
    )
    rows = []
    for count in (5, 10, 20, 40, 60, 100, 200):
        scores = np.vstack([on_grid(prior_of(found[:count]).surfaces) for found in matches])
        rows.append([count, *(accuracy(scores[:, ROWS[question]], truth[question]) for question in truth)])
    print_table(["matches", "main, prior alone", "planar, porous or solid"], rows)


@cache
def _default() -> tuple[SurfaceLayout, Session]:
    labeller = SurfaceLayout()
    return labeller, Session(labeller.model.files[BACKBONE], Hardware())


def _look(path: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The photo's index entry, its embedding by the network, and `default`'s own answers."""
    (labeller, backbone), photo = _default(), read_photo(path)
    layout = labeller.label(photo)
    embedding = (
        backbone(photo=to_input(photo.rgb, (8, 8), PATCH))["features"][0, -384:]
        .reshape(384, 2, 4, 2, 4)
        .mean(axis=(2, 4))
        .ravel()
    )
    return make_entry(0, photo.rgb, layout), embedding / np.linalg.norm(embedding), on_grid(layout.surfaces)


def help_for_default() -> None:
    """The prior gets its best chance: `default` labels the collection, and the blend is fitted on the scored photos."""
    examples, collection = held_out(), sorted((data_folder() / "unlabelled/images").iterdir())[::2]
    looks = in_parallel(
        _look, [*collection, *(example.photo_path for example in examples)], joblib.cpu_count(), "labelling"
    )
    entries, embeddings, answers = (np.array(part) for part in zip(*looks, strict=True))
    entries, truth, own = entries[:, 0], truth_of(examples), np.vstack(answers[len(collection) :])
    rows = [["no prior", *(accuracy(own[:, ROWS[question]], truth[question]) for question in truth)]]
    for name, points in (("GIST", entries["descriptor"].astype(np.float32)), ("the network's embedding", embeddings)):
        known = points[: len(collection)]
        nearest = np.argsort((known**2).sum(axis=1) - 2 * points[len(collection) :] @ known.T)[:, :20]
        prior = np.vstack([on_grid(prior_of(entries[places]).surfaces) for places in nearest])
        rows.append(
            [
                name,
                *(
                    _best_blend(np.stack([own, prior], axis=2)[:, ROWS[question]], truth[question])
                    for question in truth
                ),
            ]
        )
    print_table(["default, with a prior found by", "main", "planar, porous or solid"], rows)


def _best_blend(views: np.ndarray, truth: np.ndarray) -> str:
    weights = minimize(lambda w: -(truth * log_softmax(views @ w, axis=1)).sum() / truth.sum(), [1.0, 0.0]).x
    return f"{accuracy(views @ weights, truth)} (exponent {weights[1]:+.2f})"


if __name__ == "__main__":
    from benchmarks import scene_prior  # by its name, so that worker processes can import what they are to run

    for part in (scene_prior.match_counts, scene_prior.help_for_default):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
