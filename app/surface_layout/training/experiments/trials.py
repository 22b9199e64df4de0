"""Every trial on one test photo. Truth is counted pixel by pixel, whatever the spatial support."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from surface_layout.core.arrays import Floats
from surface_layout.core.classes import ROWS, to_answers
from surface_layout.models.manifest import SEGMENT_COUNTS
from surface_layout.models.segments.analysis import Analysis
from surface_layout.models.segments.cues.scene_prior import superpixel_sums
from surface_layout.models.segments.methods import run_method
from surface_layout.models.segments.methods.annealing import anneal
from surface_layout.models.segments.methods.crf import smooth
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.models.segments.segmentation import segment
from surface_layout.models.segments.segments import Segments
from surface_layout.models.segments.similar_scenes import gist
from surface_layout.models.segments.similar_scenes.index import SceneIndex, prior_of
from surface_layout.training.data import codes
from surface_layout.training.data.examples import Example
from surface_layout.training.evaluation.metrics import confusions
from surface_layout.training.experiments.supports import random_pixels, true_segmentation
from surface_layout.training.jobs import Arrays, Cache, model_in_worker
from surface_layout.training.trees.samples import LabelledPhoto, analyse

BETAS = (0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
SINGLE_COUNTS = (5, 10, 25, 50, 100, 200)
SEGMENTATION_COUNTS = (1, 2, 4, 8, 15, 30, 60)
MATCH_COUNTS = (1, 5, 10, 20, 40, 60, 100, 200)
CONFIDENCE_BINS = 50


def run_trials(folder: Path, cache: Cache, example: Example) -> Arrays:
    """Tallies named `trial@kind`."""
    model = model_in_worker(folder)
    key = (example.fingerprint, model.version)
    return cache.arrays("trials", key, lambda: _tallies(analyse(example, model), _variants(folder)))


@lru_cache(maxsize=1)
def _variants(folder: Path) -> dict[str, SegmentsModel]:
    model = model_in_worker(folder)
    files: dict[str, dict[str, bytes]] = {}
    for name, content in model.files.items():
        if "@" in name:
            variant, file_name = name.split("@")
            files.setdefault(variant, dict(model.files))[file_name] = content
    return {variant: replace(model, files=its_files) for variant, its_files in files.items()}


def _tallies(labelled: LabelledPhoto, variants: dict[str, SegmentsModel]) -> Arrays:
    by = {name: replace(labelled.analysis, model=model) for name, model in variants.items()}
    shares = labelled.counts(labelled.labels) / labelled.labels.size
    trials = {name: (answers, shares) for name, answers in _on_superpixels(labelled, by)}
    if "pixels" in by:
        chosen, cues = random_pixels(labelled, 5000)
        trials["pixels"] = (
            by["pixels"].classify(cues),
            np.eye(codes.COUNT)[labelled.labels.ravel()[chosen]] / len(chosen),
        )

    tallies: dict[str, Floats] = {"areas@codes": shares.sum(axis=0)}
    for name, (answers, truth) in trials.items():
        main, subclasses = answers[ROWS["main"]], _subclasses(answers)

        def by_code(predicted: np.ndarray, count: int, truth: Floats = truth) -> Floats:
            return truth.T @ np.eye(count)[predicted]

        tallies |= {
            f"{name}@{kind}": one for kind, one in confusions(by_code, main.argmax(axis=0), subclasses.T).items()
        }
        if name == "multiple":
            bins = np.minimum(
                np.vstack([main, subclasses, answers[ROWS["subclass"]][:1]]) * CONFIDENCE_BINS, CONFIDENCE_BINS - 1
            )
            tallies["multiple@confidence"] = np.array([by_code(row.astype(int), CONFIDENCE_BINS) for row in bins])
    return tallies


def _subclasses(answers: Floats) -> Floats:
    kinds = answers[ROWS["subclass"]]
    return np.vstack([kinds[0] * answers[ROWS["facing"]], kinds[1:]])


def _on_superpixels(labelled: LabelledPhoto, by: dict[str, Analysis]) -> Iterator[tuple[str, Floats]]:
    analysis = labelled.analysis
    found = analysis.segmentations(0)
    own, with_scenes = Segments.unique(found[: len(SEGMENT_COUNTS)]), Segments.unique(found)
    cues = analysis.cues.of_segments(own)
    for name in by.keys() - {"pixels", "superpixels", "single", "truth", "annealing", "scenes", "prior and scenes"}:
        yield name, by[name].marginalise(own, cues)
    if "superpixels" not in by:  # the indoor experiment has the usual method only
        return

    graph = analysis.graph()
    alone = run_method(by["superpixels"], "superpixels", 0).answers
    yield "superpixels", alone
    yield "single", run_method(by["single"], "single", 0).answers
    yield "truth", by["truth"].classify_each(true_segmentation(labelled))
    for beta in BETAS:
        yield f"beta: {beta}", smooth(alone, graph, beta)
    annealed = anneal(by["annealing"], 0)
    yield "annealing", by["annealing"].classify_each(annealed.assignment)
    yield "annealing-average", annealed.average

    for count, assignment in zip(SINGLE_COUNTS, segment(graph, SINGLE_COUNTS, 0), strict=True):
        yield f"segments: {count}", by["multiple"].classify_each(assignment)
    many = segment(graph, np.concatenate([labelled.rng.permutation(SEGMENT_COUNTS) for _ in range(4)]).tolist(), 1)
    for count in SEGMENTATION_COUNTS:
        some = Segments.unique(many[:count])
        yield f"segmentations: {count}", by["multiple"].marginalise(some, analysis.cues.of_segments(some))

    for name in ("scenes", "prior and scenes"):
        yield name, by[name].marginalise(with_scenes, analysis.cues.of_segments(with_scenes))
    index = analysis.model.scenes
    assert isinstance(index, SceneIndex)
    matches = index.matches(gist.describe(analysis.measured.rgb), max(MATCH_COUNTS))
    for count in {*MATCH_COUNTS, analysis.model.parameters.scene_matches}:
        sums = superpixel_sums(analysis.measured, prior_of(matches[:count]).surfaces)
        yield f"matches: {count}", to_answers(sums.T)
