"""The three kinds of classifier, each from its samples (Figure 10)."""

from collections.abc import Collection, Sequence

import numpy as np

from surface_layout.core.classes import QUESTIONS
from surface_layout.models.segments.trees import Trees
from surface_layout.training.data.examples import Example
from surface_layout.training.jobs import Arrays, Cache
from surface_layout.training.trees import targets
from surface_layout.training.trees.boosting import Boosting, Target, boost


class Learner:
    """Boosts on one set of samples. Each result is cached, so a stopped run goes on from the last one."""

    def __init__(self, samples: Arrays, cache: Cache, jobs: int) -> None:
        self.samples, self._cache, self._jobs = samples, cache, jobs
        self._names = [str(name) for name in samples["names"]]

    def of_families(self, families: Collection[str]) -> Learner:
        """The same samples with only these families' cues."""
        kept = np.array([name.partition(".")[0] in families for name in self._names])
        if kept.all():
            return self
        columns = {"names": self.samples["names"][kept], "cues": self.samples["cues"][:, kept]}
        return Learner(self.samples | columns, self._cache, self._jobs)

    def of_photos(self, examples: Sequence[Example]) -> Learner:
        kept = np.isin(self.samples["photo"], [example.number for example in examples])
        rows = {key: values if key == "names" else values[kept] for key, values in self.samples.items()}
        return Learner(rows, self._cache, self._jobs)

    def same_label(self, settings: Boosting) -> Trees:
        same, weight = self.samples["same"], self.samples["weight"]
        return self._boost([Target("same_label", weight * same, weight * ~same)], settings)

    def homogeneity(self, settings: Boosting) -> Trees:
        single, mixed = targets.homogeneity(self.samples["by_superpixel"])
        weight = self.samples["weight"]
        return self._boost([Target("homogeneity", weight * single, weight * mixed)], settings)

    def majority(self, settings: Boosting) -> Trees:
        """Section 9.2's regressor: the share of a segment that has its commonest main class."""
        shares = targets.answer_shares(self.samples["by_pixel"], "main") * self.samples["weight"]
        most = shares.max(axis=0)
        return self._boost([Target("majority", most, np.maximum(shares.sum(axis=0) - most, 0))], settings)

    def question(self, question: str, settings: Boosting, *, mixed_segments: bool) -> Trees:
        """Each answer against the others. The paper learns from single-label segments only."""
        weight = self.samples["weight"]
        if not mixed_segments:
            weight = weight * targets.homogeneity(self.samples["by_superpixel"])[0]
        shares = targets.answer_shares(self.samples["by_pixel"], question)
        # A few stray pixels say little about a segment, and leaving those out saves most of the time.
        shares = shares * weight * (shares.sum(axis=0) > 0.2)
        outputs = [
            Target(name, share, np.maximum(shares.sum(axis=0) - share, 0), self._start_cue(name))
            for name, share in zip(QUESTIONS[question], shares, strict=True)
        ]
        return self._boost(outputs[:1] if len(outputs) == 2 else outputs, settings)

    def _start_cue(self, answer: str) -> str | None:
        name = f"network.log_odds_{answer}"
        return name if name in self._names else None

    def _boost(self, outputs: Sequence[Target], settings: Boosting) -> Trees:
        table = self.samples["cues"]

        def compute() -> Arrays:
            trees = boost(table.T, self._names, outputs, settings, self._jobs)
            return {"trees": np.frombuffer(trees.to_bytes(), np.uint8)}

        weights = (part.tobytes() for output in outputs for part in (output.positive, output.negative))
        key = (settings, self._names, [output.name for output in outputs], table.tobytes(), *weights)
        return Trees.from_bytes(self._cache.arrays("trees", key, compute)["trees"].tobytes())
