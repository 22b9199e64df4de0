"""The training loop of the network: resumable, and the same for a new network and for fine-tuning."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from surface_layout.core.classes import QUESTIONS
from surface_layout.core.files import atomic_file
from surface_layout.core.resampling import Size, size_with_area
from surface_layout.models.network.transformer import DETAIL, PATCH, to_input
from surface_layout.training.data import codes
from surface_layout.training.network.augmentation import Source, View, random_view
from surface_layout.training.network.head import Head

BATCH = 8
_SHAPES, _SHAPE_CHANCES = ((4, 3), (1, 1), (3, 4), (16, 9), (5, 2)), (0.5, 0.25, 0.1, 0.12, 0.03)
_FULL_SIZE_FROM = 0.8  # until this share of the steps, views have two thirds of the tokens, for speed
_SAVE_EVERY_S = 90

_MAIN_ALLOWS = np.array([np.isin(np.arange(codes.ALLOWS.shape[1]), group) for group in QUESTIONS["main"].values()])
_ALLOWS = torch.from_numpy(codes.ALLOWS).float()
_ALLOWS_MAIN = torch.from_numpy(codes.ALLOWS @ _MAIN_ALLOWS.T @ _MAIN_ALLOWS).float()


def class_loss(scores: Tensor, labels: Tensor) -> Tensor:
    """Minus the log of the probability of all classes that a label allows; main classes count extra."""
    probability = scores.float().permute(0, 2, 3, 1).softmax(dim=-1)
    loss = -((probability * _ALLOWS[labels]).sum(dim=-1) + 1e-6).log()
    loss = loss - ((probability * _ALLOWS_MAIN[labels]).sum(dim=-1) + 1e-6).log()
    return loss.mean()


def horizon_loss(predicted: Tensor, below: Tensor) -> Tensor:
    """Laplace likelihood, so that the network also learns how sure it is."""
    error = (predicted[:, 0] - below.nan_to_num()).abs()
    return ((error * (-predicted[:, 1]).exp() + predicted[:, 1] + 5) * below.isfinite()).mean()


def fit(
    features: Callable[[Tensor], Tensor],
    head: Head,
    rates: Sequence[tuple[nn.Module, float]],
    sets: Sequence[Sequence[Source]],
    *,
    steps: int,
    tokens: int,
    checkpoint: Path,
) -> None:
    """Train the modules in `rates`, each at its learning rate, going on from `checkpoint` if it exists."""
    trained = nn.ModuleList(module for module, _ in rates).train().requires_grad_(True)
    groups: list[dict[str, Any]] = [{"params": list(module.parameters()), "lr": rate} for module, rate in rates]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        trained.load_state_dict(saved["modules"])
        optimiser.load_state_dict(saved["optimiser"])
        first = saved["step"]

    # A small set is drawn more often than its size says, so that a large one does not drown it.
    chances = np.cbrt([len(sources) for sources in sets])
    fast_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    saved_at, mean_loss = time.monotonic(), 0.0
    progress = tqdm(range(first, steps), "network", steps, initial=first, mininterval=2)
    for step in progress:
        rng = np.random.default_rng(step)
        shape = _SHAPES[rng.choice(len(_SHAPES), p=_SHAPE_CHANCES)]
        grid = size_with_area(shape, tokens * (1 if step >= _FULL_SIZE_FROM * steps else 2 / 3), shortest=4)
        drawn = [sets[i] for i in rng.choice(len(sets), BATCH, p=chances / chances.sum())]
        views = [random_view(sources[int(rng.integers(len(sources)))], grid, rng) for sources in drawn]
        photo, detail, labels, below = _stack(views, grid)

        with torch.autocast("cpu", torch.bfloat16, enabled=fast_bfloat16):
            scores, horizon = head(features(photo), detail)
        loss = class_loss(scores, labels) + 0.1 * horizon_loss(horizon, below)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trained.parameters(), 2.0)
        for group, (_, rate) in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / (0.04 * steps + 1), 1 - step / steps)
        optimiser.step()

        mean_loss += (loss.item() - mean_loss) / min(step - first + 1, 100)
        progress.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
        if time.monotonic() - saved_at > _SAVE_EVERY_S or step == steps - 1:
            with atomic_file(checkpoint) as file:
                state = {"modules": trained.state_dict(), "optimiser": optimiser.state_dict(), "step": step + 1}
                torch.save(state, file)
            saved_at = time.monotonic()


def _stack(views: Sequence[View], grid: Size) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    photo, detail = (
        torch.from_numpy(np.concatenate([to_input(view.rgb, grid, pixels) for view in views])).contiguous(
            memory_format=torch.channels_last
        )
        for pixels in (PATCH, DETAIL)
    )
    labels = torch.from_numpy(np.stack([view.labels for view in views])).long()
    return photo, detail, labels, torch.from_numpy(np.stack([view.below_horizon for view in views]))
