"""The ways to get a network: for `default`, for `fast`, and from a finished model of either kind."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import update_bn

from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.hardware import Hardware
from surface_layout.core.resampling import resize_labels
from surface_layout.models.model import Model
from surface_layout.models.network.predictor import CELL, NETWORK, reduce_to_input
from surface_layout.models.network.session import Session, as_tensor
from surface_layout.models.network.transformer import DETAIL, PATCH
from surface_layout.models.segments.model import BACKBONE, HEAD
from surface_layout.training.data import codes
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.jobs import Cache, shared_with_workers
from surface_layout.training.network.backbone import DEPTH, Backbone, pretrained_backbone
from surface_layout.training.network.devices import start_torch
from surface_layout.training.network.export import export_backbone, export_head, export_mobilenet, import_weights
from surface_layout.training.network.fitting import Schedule, draw_batch, fit
from surface_layout.training.network.head import Head
from surface_layout.training.network.losses import group_loss, holding_loss, total_loss
from surface_layout.training.network.mobilenet import MobileNet, fold, pretrained_mobilenet, unfold
from surface_layout.training.network.optimisers import Rates
from surface_layout.training.network.rehearsal import mixtures
from surface_layout.training.network.samples import Sample, from_labels, from_teacher, taught_outputs

# The early blocks stay as pretrained: that halves the cost, and keeps what generalises to unseen scenes.
FROZEN_BLOCKS = 6
_BATCH, _DISTILLING_BATCH = 8, 24


@dataclass(frozen=True)
class NetworkTrainer:
    """Each method returns a model's ONNX files by name."""

    steps: int
    cache: Cache
    jobs: int
    hardware: Hardware

    def transformer(self, sets: Sequence[DataSet], tokens: int, warm_start: Model | None) -> dict[str, bytes]:
        """From DINOv2 and a new head, or from the weights of a finished model."""
        device = start_torch(self.hardware)
        backbone, head = Backbone() if warm_start else pretrained_backbone(), Head()
        if warm_start:
            import_weights(backbone, warm_start.files[BACKBONE])
            import_weights(head, warm_start.files[HEAD])
        backbone.requires_grad_(False).to(device)
        head_rate, block_rate = (5e-4, 5e-5) if warm_start else (1e-3, 6e-5)
        rates: list[tuple[nn.Module, float]] = [(head.to(device), head_rate)]
        rates += [(backbone.blocks[i], block_rate * 0.85 ** (DEPTH - 1 - i)) for i in range(FROZEN_BLOCKS, DEPTH)]
        samples, schedule = self._samples(sets, from_labels), Schedule(self.steps, _BATCH, tokens * DETAIL**2, DETAIL)
        checkpoint = self._checkpoint(sets, schedule, warm_start and warm_start.version)
        fit(lambda rgb: head(backbone(_as_patches(rgb)), rgb), total_loss, rates, samples, schedule, device, checkpoint)
        return {BACKBONE: export_backbone(backbone.cpu()), HEAD: export_head(head.cpu(), taught_outputs(samples))}

    def distilled(
        self,
        teacher: Model,
        sets: Sequence[DataSet],
        held_out: Sequence[DataSet],
        pixels: int,
        warm_start: Model | None,
    ) -> dict[str, bytes]:
        """A network alone. `sets` need no labels; the held-out ones, which do, set its confidence."""
        device = start_torch(self.hardware)
        samples = self._taught(sets, teacher)
        schedule = Schedule(self.steps, _DISTILLING_BATCH, pixels, CELL, muon=True)
        network = MobileNet().folded() if warm_start else pretrained_mobilenet()
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The first layers' edge filters need no change, and would cost a fifth of each step.
        fold(nn.ModuleList([network.encoder.stem, network.encoder.blocks[0]]))
        rates = [(network.requires_grad_(False).encoder.blocks[1:], 9e-4), (network.decoder, 1.2e-3)]
        if warm_start:
            import_weights(network, warm_start.files[NETWORK])
            photos = draw_batch(samples, replace(schedule, batch=64), 0, device)["rgb"].float()
            unfold(network, [module for module, _ in rates], photos)
        checkpoint = self._checkpoint(sets, schedule, (teacher.version, warm_start and warm_start.version))
        fit(network, partial(total_loss, from_teacher=True), rates, samples, schedule, device, checkpoint)
        # The running statistics are those of the last few batches, each of which has one shape.
        late = range(self.steps, self.steps + min(100, self.steps))
        update_bn((draw_batch(samples, schedule, step, device)["rgb"].float() for step in late), network)
        _calibrate(network.cpu().eval(), [example for data in held_out for example in data.examples], pixels)
        return {NETWORK: export_mobilenet(network, taught_outputs(samples))}

    def fine_tuned(
        self, base: Model, labelled: Sequence[DataSet], teacher: Model, unlabelled: Sequence[DataSet]
    ) -> dict[str, bytes]:
        """A network alone learns in all but its first layers. Of a transformer, only the head does.

        Whatever the labels or the teacher leave open is taught as `base` answers it, and so are mixtures of the photos.
        """
        device, sets = start_torch(self.hardware), [*labelled, *unlabelled]
        samples = self._samples(labelled, from_labels) + self._taught(unlabelled, teacher)
        samples.append(mixtures([sample for some in samples for sample in some]))
        weights = (*[1.0] * len(sets), len(sets))  # half of the views are mixtures
        is_alone = NETWORK in base.files
        whole = MobileNet().folded() if is_alone else Head()
        outputs = import_weights(whole, base.files[NETWORK if is_alone else HEAD])
        whole.to(device, memory_format=torch.channels_last).eval().requires_grad_(False)  # type: ignore[call-overload]
        old = copy.deepcopy(whole)
        rates: Rates
        if isinstance(whole, MobileNet):
            rates, backbone = [(whole.encoder.blocks[1:], 1e-4), (whole.decoder, 4e-4)], None
        else:  # the quantised backbone runs as in serving
            rates, backbone = [(whole, 2e-4)], Session(base.files[BACKBONE], Hardware(self.hardware.threads))

        def forward(rgb: Tensor) -> dict[str, Tensor]:
            inputs = (_features(backbone, rgb), rgb) if backbone else (rgb,)
            return whole(*inputs) | {f"old_{name}": value for name, value in old(*inputs).items()}

        pixels = base.parameters.working_pixels if is_alone else base.parameters.network_tokens * DETAIL**2
        schedule = Schedule(self.steps, _BATCH, pixels, CELL if is_alone else DETAIL, weights, early=0, dim=True)
        checkpoint = self._checkpoint(sets, schedule, (base.version, teacher.version))
        fit(forward, holding_loss, rates, samples, schedule, device, checkpoint)
        if isinstance(whole, Head):
            return {HEAD: export_head(whole.cpu(), outputs)}
        return {NETWORK: export_mobilenet(whole.cpu(), outputs)}

    def _taught(self, sets: Sequence[DataSet], teacher: Model) -> list[list[Sample]]:
        with shared_with_workers(teacher) as folder:
            return self._samples(sets, partial(from_teacher, folder), teacher.version)

    def _samples(self, sets: Sequence[DataSet], make: Callable[[Example], Sample], *key: object) -> list[list[Sample]]:
        work = partial(_cached_sample, make, self.cache, key)
        return [list(in_parallel(work, data.examples, self.jobs, data.name)) for data in sets if data.examples]

    def _checkpoint(self, sets: Sequence[DataSet], schedule: Schedule, models: object) -> Path:
        photos = [[example.fingerprint for example in data.examples] for data in sets]
        return self.cache.path("network", photos, schedule, models)


def _cached_sample(
    make: Callable[[Example], Sample], cache: Cache, key: tuple[object, ...], example: Example
) -> Sample:
    return Sample(**cache.arrays("samples", (example.fingerprint, *key), lambda: vars(make(example))))


def _features(backbone: Session, rgb: Tensor) -> Tensor:
    photos = _as_patches(rgb).cpu().contiguous().numpy()
    features = torch.from_numpy(np.concatenate([backbone(photo=one[None])["features"] for one in photos]))
    return features.to(rgb.device, memory_format=torch.channels_last)


def _as_patches(rgb: Tensor) -> Tensor:
    size = [side // DETAIL * PATCH for side in rgb.shape[2:]]
    return functional.interpolate(rgb, size, mode="bilinear", antialias=True)


def _calibrate(network: MobileNet, examples: Sequence[Example], pixels: int) -> None:
    """Training views are harder than real photos, so the network ends less sure than it may be."""
    scores, possible, rng = [], [], np.random.default_rng(0)
    for photo, labels in map(Example.load, examples):
        with torch.no_grad():
            found = network(torch.from_numpy(as_tensor(reduce_to_input(photo.rgb, pixels))))["scores"][0]
        chosen = rng.integers(found[0].numel(), size=2000)
        scores.append(found.flatten(1)[:, chosen])
        possible.append(torch.from_numpy(codes.ALLOWS[resize_labels(labels, found.shape[:0:-1]).ravel()[chosen]].T))
    if len(scores) >= 20:  # fewer would be fitted by chance
        found, truth = torch.stack(scores), torch.stack(possible).float()
        best = minimize_scalar(
            lambda factor: float(group_loss((factor * found).softmax(dim=1), truth)), bounds=(0.5, 2)
        )
        network.sharpen(best.x)
