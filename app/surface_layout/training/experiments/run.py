"""Trains and tests fold by fold. Samples, classifiers and each photo's trials are cached, so a run resumes."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.arrays import Floats
from surface_layout.models.manifest import TABLE_1
from surface_layout.models.prior import SceneCollection
from surface_layout.models.segments.model import SegmentsModel
from surface_layout.training.data.examples import DataSet
from surface_layout.training.evaluation.metrics import accuracies, bootstrap_draws, interval
from surface_layout.training.experiments.protocol import Protocol, cross_validation, shuffled
from surface_layout.training.experiments.trials import run_trials
from surface_layout.training.experiments.variants import SAMPLERS, Trainer, all_variants, classifiers
from surface_layout.training.jobs import Arrays, shared_with_workers


@dataclass(frozen=True)
class Results:
    rows: Arrays  # by `trial@kind`: a tally for each test photo

    @classmethod
    def of(cls, photos: list[Arrays]) -> Results:
        common = sorted(set.intersection(*(set(photo) for photo in photos)))
        return cls({key: np.array([photo[key] for photo in photos]) for key in common})

    @property
    def trials(self) -> list[str]:
        return [key.removesuffix("@main") for key in self.rows if key.endswith("@main")]

    def total(self, key: str) -> Floats:
        return self.rows[key].sum(axis=0)

    def accuracy(self, trial: str, repeats: np.ndarray | None = None) -> dict[str, float]:
        repeats = np.ones(len(self.rows["areas@codes"])) if repeats is None else repeats
        kinds = ("main", "subclass", "facing")
        return accuracies({kind: np.tensordot(repeats, self.rows[f"{trial}@{kind}"], 1) for kind in kinds})

    def gain(self, trial: str, figure: str) -> list[float]:
        """The 95% interval of the trial's lead over the usual method, on the same resampled photos."""
        draws = bootstrap_draws(len(self.rows["areas@codes"]))
        return interval([self.accuracy(trial, one)[figure] - self.accuracy("multiple", one)[figure] for one in draws])


@dataclass(frozen=True)
class Outcome:
    protocol: Protocol
    results: Results
    pixels: Arrays  # samples of single pixels, for Figures 4 and 5
    matches: int
    indoor: Results | None


def run_experiments(protocol: Protocol, indoor: DataSet | None, scenes: SceneCollection, trainer: Trainer) -> Outcome:
    base = trainer.base_model(protocol.for_same_label, scenes)
    everything = {example.photo_path: example for fold in protocol.folds for example in fold.train.examples}
    data = replace(protocol.for_same_label, examples=tuple(everything.values()))
    learners = {support: trainer.learner(support, base, data) for support in SAMPLERS}
    photos = []
    for fold in protocol.folds:
        photos += _test(base, all_variants(learners, fold.train.examples), fold.test, trainer)

    indoor_photos = []
    if indoor:  # section 8.7: the same-label classifier stays the outdoor one
        outdoor = classifiers("outdoor", learners["multiple"].of_families(TABLE_1))
        learner = trainer.learner("multiple", base, indoor).of_families(TABLE_1)
        for fold in cross_validation(indoor, shuffled(indoor)):
            files = outdoor | classifiers("indoor", learner.of_photos(fold.train.examples))
            indoor_photos += _test(base, files, fold.test, trainer)
    indoor_results = Results.of(indoor_photos) if indoor else None
    return Outcome(
        protocol, Results.of(photos), learners["pixels"].samples, base.parameters.scene_matches, indoor_results
    )


def _test(base: SegmentsModel, files: dict[str, bytes], data: DataSet, trainer: Trainer) -> list[Arrays]:
    with shared_with_workers(replace(base, files=base.files | files)) as folder:
        return list(in_parallel(partial(run_trials, folder, trainer.cache), data.examples, trainer.jobs, "trials"))
