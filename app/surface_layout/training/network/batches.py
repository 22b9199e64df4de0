"""The views that each step of training learns from. They depend on the step's number alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from surface_layout.core.resampling import size_with_area
from surface_layout.training.network.augmentation import mixed_up, random_view
from surface_layout.training.network.samples import Sample

_SHAPES, _SHAPE_CHANCES = ((4, 3), (1, 1), (3, 4), (16, 9), (3, 1)), (0.55, 0.17, 0.08, 0.14, 0.06)


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    pixels: int  # of a view at full size
    cell: int  # a view's sides are multiples of this
    weights: tuple[float, ...] = ()  # how often each set is drawn, if not by its size
    early: float = 0.8  # for this share of the steps, views have 0.6 of the pixels, for speed
    muon: bool = False
    dim: bool = False  # for a few photos, which seldom show the darkest places
    mixup: bool = False  # for a teacher that sees each view: it keeps the student from learning the photos by heart


@dataclass(frozen=True)
class Batches(Dataset[dict[str, Tensor]]):
    sets: Sequence[Sequence[Sample]]
    schedule: Schedule
    device: torch.device
    workers: int = 0  # processes that draw views while the device learns

    def over(self, steps: range) -> Iterator[dict[str, Tensor]]:
        """For each step, the fields of a View, stacked, with the channels first."""
        is_cuda = self.device.type == "cuda"
        # Forked workers share the samples, which are gigabytes. Others would each get a copy.
        start = "fork" if self.workers else None
        for batch in DataLoader(
            self, None, sampler=steps, num_workers=self.workers, pin_memory=is_cuda, multiprocessing_context=start
        ):
            moved = {name: field.to(self.device, non_blocking=is_cuda) for name, field in batch.items()}
            # They stay channels-last in memory, which convolutions prefer.
            yield moved | {name: moved[name].permute(0, 3, 1, 2) for name in ("rgb", "surfaces", "kinds")}

    def __getitem__(self, step: int) -> dict[str, Tensor]:
        rng, sets, schedule = np.random.default_rng(step), self.sets, self.schedule
        # A small set is drawn more often than its size says, so that a large one does not drown it.
        chances = np.array(schedule.weights) if schedule.weights else np.sqrt([len(samples) for samples in sets])

        def draw() -> Sample:
            samples = sets[rng.choice(len(sets), p=chances / chances.sum())]
            return samples[int(rng.integers(len(samples)))]

        is_late = step >= schedule.early * schedule.steps
        pixels = schedule.pixels * (1 if is_late else 0.6)
        columns, rows = size_with_area(
            _SHAPES[rng.choice(len(_SHAPES), p=_SHAPE_CHANCES)], pixels / schedule.cell**2, 4
        )
        size = columns * schedule.cell, rows * schedule.cell
        # Some views are as a camera would give them, and more of them late, so that the network ends suited to those.
        views = [
            random_view(draw, size, rng, plain=number % (2 if is_late else 4) == 0, dim=schedule.dim)
            for number in range(schedule.batch)
        ]
        if schedule.mixup:
            views[1::2] = [mixed_up(view, other, rng) for other, view in zip(views[::2], views[1::2], strict=False)]
        return {name: torch.from_numpy(np.stack([vars(view)[name] for view in views])) for name in vars(views[0])}
