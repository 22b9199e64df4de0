"""The training loop of every network. It can be stopped and resumed."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from surface_layout.core.files import atomic_file
from surface_layout.core.resampling import size_with_area
from surface_layout.training.network.augmentation import random_view
from surface_layout.training.network.optimisers import Optimiser, Rates
from surface_layout.training.network.samples import Sample

_SHAPES, _SHAPE_CHANCES = ((4, 3), (1, 1), (3, 4), (16, 9), (3, 1)), (0.55, 0.17, 0.08, 0.14, 0.06)
_SAVE_EVERY_S = 90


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


def fit(
    network: Callable[[Tensor], dict[str, Tensor]],
    loss_of: Callable[[dict[str, Tensor], dict[str, Tensor]], Tensor],
    rates: Rates,
    sets: Sequence[Sequence[Sample]],
    schedule: Schedule,
    device: torch.device,
    checkpoint: Path,
) -> None:
    """Train the modules in `rates`, each at its learning rate, going on from `checkpoint` if it exists."""
    trained = nn.ModuleList(module for module, _ in rates).train().requires_grad_(True)
    optimiser = Optimiser(rates, muon=schedule.muon and _has_bfloat16(device))  # Muon computes in bfloat16
    first, steps = 0, schedule.steps
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        trained.load_state_dict(saved["modules"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        first = saved["step"]

    saved_at, mean_loss = time.monotonic(), 0.0
    progress = tqdm(range(first, steps), "network", steps, initial=first, mininterval=2)
    for step in progress:
        batch = draw_batch(sets, schedule, step, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            outputs = network(batch["rgb"].float())
        loss = loss_of(outputs, batch)
        trained.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trained.parameters(), 2.0, foreach=True)
        optimiser.step(min((step + 1) / (min(0.04 * steps, 200) + 1), 1 - step / steps))

        mean_loss += (loss.item() - mean_loss) / min(step - first + 1, 200)
        progress.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
        if time.monotonic() - saved_at > _SAVE_EVERY_S or step == steps - 1:
            with atomic_file(checkpoint) as file:
                states = [part.state_dict() for part in optimiser.parts]
                torch.save({"modules": trained.state_dict(), "optimiser": states, "step": step + 1}, file)
            saved_at = time.monotonic()


def _has_bfloat16(device: torch.device) -> bool:
    """Where it is only emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def draw_batch(
    sets: Sequence[Sequence[Sample]], schedule: Schedule, step: int, device: torch.device
) -> dict[str, Tensor]:
    """The fields of a View, stacked, with the channels first."""
    rng = np.random.default_rng(step)
    # A small set is drawn more often than its size says, so that a large one does not drown it.
    chances = np.array(schedule.weights) if schedule.weights else np.sqrt([len(samples) for samples in sets])

    def draw() -> Sample:
        samples = sets[rng.choice(len(sets), p=chances / chances.sum())]
        return samples[int(rng.integers(len(samples)))]

    is_late = step >= schedule.early * schedule.steps
    pixels = schedule.pixels * (1 if is_late else 0.6)
    columns, rows = size_with_area(_SHAPES[rng.choice(len(_SHAPES), p=_SHAPE_CHANCES)], pixels / schedule.cell**2, 4)
    size = columns * schedule.cell, rows * schedule.cell
    # Some views are as a camera would give them, and more of them late, so that the network ends up suited to those.
    views = [
        random_view(draw, size, rng, plain=number % (2 if is_late else 4) == 0, dim=schedule.dim)
        for number in range(schedule.batch)
    ]
    batch = {
        name: torch.from_numpy(np.stack([vars(view)[name] for view in views])).to(device) for name in vars(views[0])
    }
    for name in ("rgb", "surfaces", "kinds"):
        batch[name] = batch[name].permute(0, 3, 1, 2)  # stays channels-last in memory, which convolutions prefer
    return batch
