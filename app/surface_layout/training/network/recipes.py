"""The two ways to get a network: from the pretrained backbone, or from a finished model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.allocator import keep_freed_memory
from surface_layout.core.hardware import Hardware
from surface_layout.models.network.session import Session
from surface_layout.training.data.datasets import DataSet
from surface_layout.training.jobs import Cache
from surface_layout.training.network.augmentation import Source, prepare
from surface_layout.training.network.backbone import DEPTH, pretrained_backbone
from surface_layout.training.network.export import export_backbone, export_head, import_head
from surface_layout.training.network.fitting import fit
from surface_layout.training.network.head import Head

# The early blocks stay as pretrained: that halves the cost, and keeps what generalises to unseen scenes.
FROZEN_BLOCKS = 6


def train_network(sets: Sequence[DataSet], tokens: int, steps: int, cache: Cache, jobs: int) -> tuple[bytes, bytes]:
    """The ONNX files of a new backbone and head."""
    sources = _start(sets, jobs)
    backbone, head = pretrained_backbone().requires_grad_(False), Head()
    rates: list[tuple[nn.Module, float]] = [(head, 1e-3)]
    rates += [(backbone.blocks[i], 6e-5 * 0.85 ** (DEPTH - 1 - i)) for i in range(FROZEN_BLOCKS, DEPTH)]
    fit(backbone, head, rates, sources, steps=steps, tokens=tokens, checkpoint=_checkpoint(cache, sets, tokens, steps))
    return export_backbone(backbone), export_head(head)


def fine_tune_head(
    backbone: bytes, head: bytes, sets: Sequence[DataSet], tokens: int, steps: int, cache: Cache, jobs: int
) -> bytes:
    """The ONNX file of the head after more training. The quantised backbone runs as it does in serving."""
    sources = _start(sets, jobs)
    graph, module = Session(backbone, Hardware()), import_head(head)

    def features(photos: Tensor) -> Tensor:
        batch = np.concatenate([graph(photo=photo[None].contiguous().numpy())["features"] for photo in photos])
        return torch.from_numpy(batch).contiguous(memory_format=torch.channels_last)

    checkpoint = _checkpoint(cache, sets, tokens, steps, backbone, head)
    fit(features, module, [(module, 2e-4)], sources, steps=steps, tokens=tokens, checkpoint=checkpoint)
    return export_head(module)


def _start(sets: Sequence[DataSet], jobs: int) -> list[list[Source]]:
    sources = [list(in_parallel(prepare, data.examples, jobs, data.name)) for data in sets if data.examples]
    keep_freed_memory(2**31 - 1)
    torch.set_num_threads(jobs)
    torch.manual_seed(0)
    return sources


def _checkpoint(cache: Cache, sets: Sequence[DataSet], *key: object) -> Path:
    return cache.path("network", [[example.fingerprint for example in data.examples] for data in sets], *key)
