"""The training loop of every network. It can be stopped and resumed."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from surface_layout.core.files import atomic_file
from surface_layout.training.network.batches import Batches
from surface_layout.training.network.optimisers import Optimiser, Rates

_SAVE_EVERY_S, _REPORT_EVERY = 90, 20


def fit(
    network: Callable[[Tensor], dict[str, Tensor]],
    loss_of: Callable[[dict[str, Tensor], dict[str, Tensor]], Tensor],
    rates: Rates,
    batches: Batches,
    checkpoint: Path,
) -> None:
    """Train the modules in `rates`, each at its learning rate, going on from `checkpoint` if it exists."""
    schedule, device = batches.schedule, batches.device
    trained = nn.ModuleList(module for module, _ in rates).train().requires_grad_(True)
    optimiser = Optimiser(rates, muon=schedule.muon and _has_bfloat16(device))  # Muon computes in bfloat16
    first, steps = 0, schedule.steps
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        trained.load_state_dict(saved["modules"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)
        first = saved["step"]

    saved_at, mean_loss = time.monotonic(), torch.zeros((), device=device)
    progress = tqdm(batches.over(range(first, steps)), "network", steps, initial=first, mininterval=2)
    for step, batch in enumerate(progress, first):
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            outputs = network(batch["rgb"].float())
        loss = loss_of(outputs, batch)
        trained.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(trained.parameters(), 2.0, foreach=True)
        optimiser.step(min((step + 1) / (min(0.04 * steps, 200) + 1), 1 - step / steps))

        mean_loss += (loss.detach() - mean_loss) / min(step - first + 1, 200)
        if step % _REPORT_EVERY == 0:  # to read a value is to wait for the GPU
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
