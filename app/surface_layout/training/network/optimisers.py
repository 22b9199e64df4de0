"""How a step's gradients change the weights."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

Rates = Sequence[tuple[nn.Module, float]]


class Optimiser:
    """AdamW for each module at its rate. With `muon`, Muon takes the matrices of the hidden layers."""

    def __init__(self, rates: Rates, *, muon: bool) -> None:
        self._matrices: list[tuple[nn.Parameter, Tensor]] = []
        adam: list[dict[str, Any]] = []
        orthogonal: list[dict[str, Any]] = []
        for module, rate in rates:
            hidden = {one: _as_matrix(one) for one in module.parameters() if muon and _is_hidden_matrix(one)}
            self._matrices += hidden.items()
            adam.append({"params": [one for one in module.parameters() if one not in hidden], "peak": rate})
            orthogonal.append({"params": list(hidden.values()), "peak": rate})
        self.parts: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(adam, betas=(0.9, 0.99), weight_decay=0.02, fused=True)
        ]
        if muon:
            self.parts.append(torch.optim.Muon(orthogonal, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"))

    def step(self, share_of_rate: float) -> None:
        for weight, matrix in self._matrices:
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = share_of_rate * group["peak"]
            part.step()


def _is_hidden_matrix(weight: Tensor) -> bool:
    """Not a depthwise filter, a table of positions or a layer with a few outputs."""
    return weight.ndim > 1 and min(weight.shape[:2]) >= 32


def _as_matrix(weight: Tensor) -> Tensor:
    """It shares the weight's memory. torch's Muon takes matrices only, and filters are kept with channels last."""
    return weight.detach().movedim(1, -1).view(len(weight), -1)
