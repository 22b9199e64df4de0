"""Holding a fine-tuned network to its base, so that it changes on its user's scenes and little on any other.

In the merge, each layer is fitted by least squares to answer as the fine-tuned one on the user's photos, and as the
old one on those that it was trained on (RegMean, of Jin et al. 2023). That takes only the moments of its inputs.
"""

import io
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surface_layout.models.network.predictor import reduce_to_input
from surface_layout.models.network.session import as_tensor
from surface_layout.training.network.samples import Sample

_CHANGE_KEPT = 0.6  # the rest would add little on the user's floor, and cost much on others
_RANK = 16  # stored directions: more keep the old answers no better
_PHOTOS = 100  # at most, of each set

type Moments = dict[str, Tensor]  # by layer, the mean of x xᵀ over its inputs x, each of which ends in the bias's 1
type Dense = nn.Conv2d | nn.Linear


@torch.no_grad()
def measure(network: nn.Module, sets: Sequence[Sequence[Sample]], pixels: int) -> Moments:
    """On plain photos, as a camera would give them."""
    sums: Moments = {}

    def note(name: str, layer: Dense, inputs: tuple[Tensor]) -> None:
        rows = functional.pad(_as_rows(layer, inputs[0]), (0, 1), value=1)
        sums[name] = sums.get(name, 0) + rows.T @ rows / len(rows)

    hooks = [layer.register_forward_pre_hook(partial(note, name)) for name, layer in _dense(network).items()]
    for samples in sets:
        for sample in samples[:: 1 + len(samples) // _PHOTOS]:
            network(torch.from_numpy(as_tensor(reduce_to_input(sample.rgb, pixels))))
    for hook in hooks:
        hook.remove()
    return {name: total / total[-1, -1] for name, total in sums.items()}


class Drift:
    """The mean square by which each layer's outputs on old scenes have moved, as a share of their own, summed."""

    def __init__(self, base: nn.Module, old: Moments) -> None:
        layers = _dense(base)
        self._before = {name: _as_matrix(layers[name]).detach() for name in old}
        self._moments = {name: old[name].to(before.device) for name, before in self._before.items()}
        self._own = {name: self._mean_square(name, before) for name, before in self._before.items()}

    def __call__(self, tuned: nn.Module) -> Tensor:
        layers, total = _dense(tuned), torch.zeros(())
        for name, before in self._before.items():
            total = total + self._mean_square(name, _as_matrix(layers[name]) - before) / self._own[name]
        return total

    def _mean_square(self, name: str, matrix: Tensor) -> Tensor:
        return (matrix @ self._moments[name] * matrix).sum()


@torch.no_grad()
def average(tuned: nn.Module, base: nn.Module) -> None:
    """Take each weight of `tuned` part of the way back. It is the merge where old and new scenes look alike."""
    for weight, before in zip(tuned.parameters(), base.parameters(), strict=True):
        weight.lerp_(before, 1 - _CHANGE_KEPT)


@torch.no_grad()
def merge(tuned: nn.Module, base: nn.Module, new: Moments, old: Moments) -> None:
    """Take `tuned` back towards `base`, the further for an input the more it belongs to old scenes."""
    layers, bases = _dense(tuned), _dense(base)
    changes = {name: _as_matrix(layer) - _as_matrix(bases[name]) for name, layer in layers.items()}
    average(tuned, base)  # for the few weights that are in no dense layer
    for name, layer in layers.items():
        # Some inputs are always zero, which would leave the equations without a solution.
        floor = 1e-4 * new[name].diag().mean() * torch.eye(len(new[name]))
        wanted, held = _CHANGE_KEPT * (new[name] + floor), (1 - _CHANGE_KEPT) * (old[name] + floor)
        share = torch.linalg.solve((wanted + held).double(), wanted.double(), left=False).float()
        merged = _as_matrix(bases[name]) + changes[name] @ share
        assert layer.bias is not None
        layer.weight.copy_(merged[:, :-1].reshape(layer.weight.shape))
        layer.bias.copy_(merged[:, -1])


def to_bytes(moments: Moments) -> bytes:
    """Of each matrix, a row for each of its strongest directions, and one for the rest of its diagonal."""
    arrays, content = {}, io.BytesIO()
    for name, matrix in moments.items():
        values, vectors = torch.linalg.eigh(matrix.double())
        factors = (vectors * values.clamp(min=0).sqrt()).T
        arrays[name] = torch.vstack([factors[-_RANK:], factors[:-_RANK].norm(dim=0)]).float().numpy()
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def from_bytes(content: bytes) -> Moments:
    stored = {name: torch.from_numpy(rows) for name, rows in np.load(io.BytesIO(content)).items()}
    return {name: rows[:-1].T @ rows[:-1] + rows[-1].square().diag() for name, rows in stored.items()}


def _dense(network: nn.Module) -> dict[str, Dense]:
    """Layers in which each output sees all inputs."""
    return {
        name: layer
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) or (isinstance(layer, nn.Conv2d) and layer.groups == 1)
    }


def _as_rows(layer: Dense, inputs: Tensor) -> Tensor:
    """For each place, the inputs that the layer's weights multiply."""
    if isinstance(layer, nn.Conv2d):
        assert not isinstance(layer.padding, str)
        inputs = functional.unfold(inputs, layer.kernel_size, padding=layer.padding, stride=layer.stride).mT
    return inputs.flatten(0, 1)


def _as_matrix(layer: Dense) -> Tensor:
    assert layer.bias is not None
    return torch.column_stack([layer.weight.flatten(1), layer.bias])
