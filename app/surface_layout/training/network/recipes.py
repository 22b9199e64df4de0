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
from torch.optim.swa_utils import update_bn

from surface_layout.bulk.parallel import in_parallel
from surface_layout.core.hardware import Hardware
from surface_layout.core.resampling import resize_labels
from surface_layout.models.model import MOMENTS, Model
from surface_layout.models.network.predictor import CELL, NETWORK, reduce_to_input
from surface_layout.models.network.session import Session, as_tensor
from surface_layout.models.network.transformer import DETAIL
from surface_layout.models.segments.model import BACKBONE, HEAD
from surface_layout.training.data import codes
from surface_layout.training.data.examples import DataSet, Example
from surface_layout.training.jobs import Cache, shared_with_workers
from surface_layout.training.network import merging
from surface_layout.training.network.backbone import LARGE_WIDTH, Backbone, pretrained_backbone
from surface_layout.training.network.batches import Batches, Schedule
from surface_layout.training.network.devices import start_torch
from surface_layout.training.network.export import export_backbone, export_head, export_mobilenet, import_weights
from surface_layout.training.network.fitting import fit
from surface_layout.training.network.head import Head
from surface_layout.training.network.losses import distillation_loss, group_loss, holding_loss, total_loss
from surface_layout.training.network.mobilenet import MobileNet, fold, pretrained_mobilenet, unfold
from surface_layout.training.network.optimisers import Rates
from surface_layout.training.network.rehearsal import mixtures
from surface_layout.training.network.samples import Sample, from_labels, from_own_labels, from_teacher, taught_outputs
from surface_layout.training.network.transformer import Transformer, as_patches

_BATCH, _DISTILLING_BATCH = 8, 24
_LARGE_TEACHER_STEPS, _LARGE_TEACHER_TOKENS = 5000, 320
_DRIFT_WEIGHT = 0.3
# Any change frees some table tops elsewhere. So ground first loses these log odds, and wins them back where taught.
_MARGIN = 0.3

type _Forward = Callable[..., dict[str, Tensor]]


@dataclass(frozen=True)
class NetworkTrainer:
    """Each public method returns a model's ONNX files by name."""

    steps: int
    cache: Cache
    jobs: int
    hardware: Hardware
    large_teacher: bool = False  # DINOv2-base learns the labels first, and then labels each view

    def transformer(
        self, sets: Sequence[DataSet], tokens: int, warm_start: Model | None, teacher: Model | None = None
    ) -> dict[str, bytes]:
        """From DINOv2 and a new head, or from the weights of a finished model. With a teacher, sets need no labels."""
        device = start_torch(self.hardware)
        network = Transformer(Backbone() if warm_start else pretrained_backbone())
        if warm_start:
            import_weights(network.backbone, warm_start.files[BACKBONE])
            import_weights(network.head, warm_start.files[HEAD])
        rates = network.to(device).rates(*((5e-4, 5e-5) if warm_start else (1e-3, 6e-5)), frozen=_frozen_blocks(device))
        samples = self._taught(sets, teacher) if teacher else self._samples(sets, from_labels)
        schedule = Schedule(self.steps, _batch(_BATCH, device), tokens * DETAIL**2, DETAIL)
        self._fit(network, rates, sets, self._batches(samples, schedule, device), teacher, warm_start)
        network.cpu()
        return {BACKBONE: export_backbone(network.backbone), HEAD: export_head(network.head, taught_outputs(samples))}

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
        schedule = Schedule(self.steps, _batch(_DISTILLING_BATCH, device), pixels, CELL, muon=True)
        network = MobileNet().folded() if warm_start else pretrained_mobilenet()
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # The first layers' edge filters need no change, and would cost a fifth of each step.
        fold(nn.ModuleList([network.encoder.stem, network.encoder.blocks[0]]))
        rates = [(network.requires_grad_(False).encoder.blocks[1:], 9e-4), (network.decoder, 1.2e-3)]
        if warm_start:
            import_weights(network, warm_start.files[NETWORK])
            photos = next(Batches(samples, replace(schedule, batch=64), device).over(range(1)))["rgb"].float()
            unfold(network, [module for module, _ in rates], photos)
        batches = self._batches(samples, replace(schedule, mixup=self.large_teacher), device)
        self._fit(network, rates, sets, batches, teacher, warm_start)
        # The running statistics are those of the last few batches, each of which has one shape and may be mixed up.
        late = replace(batches, schedule=schedule).over(range(self.steps, self.steps + min(100, self.steps)))
        update_bn((batch["rgb"].float() for batch in late), network)
        _calibrate(network.cpu().eval(), [example for data in held_out for example in data.examples], pixels)
        moments = merging.to_bytes(merging.measure(network.folded(), samples, pixels))
        return {NETWORK: export_mobilenet(network, taught_outputs(samples)), MOMENTS: moments}

    def fine_tuned(
        self, base: Model, labelled: Sequence[DataSet], teacher: Model, unlabelled: Sequence[DataSet]
    ) -> dict[str, bytes]:
        """A network alone learns in all but its first layers. Of a transformer, only the head does.

        Whatever the labels or the teacher leave open is taught as `base` answers it, and so are mixtures of the photos.
        """
        device, sets = start_torch(self.hardware), [*labelled, *unlabelled]
        own = self._samples(labelled, from_own_labels, "own") + self._taught(unlabelled, teacher)
        samples = [*own, mixtures([sample for some in own for sample in some])]
        weights = (*[1.0] * len(sets), len(sets))  # half of the views are mixtures
        is_alone = NETWORK in base.files
        whole = MobileNet().folded() if is_alone else Head()
        outputs = import_weights(whole, base.files[NETWORK if is_alone else HEAD])
        whole.to(device, memory_format=torch.channels_last).eval().requires_grad_(False)  # type: ignore[call-overload]
        known = merging.from_bytes(base.files[MOMENTS]) if MOMENTS in base.files else {}
        rates: Rates
        old: MobileNet | Head
        if isinstance(whole, MobileNet):
            whole.doubt_ground(_MARGIN)
            # An encoder that no moments hold would forget at the higher rate.
            rates = [(whole.encoder.blocks[1:], 3e-4 if known else 1e-4), (whole.decoder, 4e-4)]
            forward = partial(_on_shared_edges, whole, old := copy.deepcopy(whole))
        else:  # the quantised backbone runs as in serving
            rates, backbone = [(whole, 2e-4)], Session(base.files[BACKBONE], replace(self.hardware, device="cpu"))
            forward = partial(_on_shared_features, whole, old := copy.deepcopy(whole), backbone)
        drift = merging.Drift(old, known)

        def loss(answers: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
            return holding_loss(answers, targets) + _DRIFT_WEIGHT * drift(whole)

        pixels = base.parameters.working_pixels if is_alone else base.parameters.network_tokens * DETAIL**2
        schedule = Schedule(self.steps, _BATCH, pixels, CELL if is_alone else DETAIL, weights, early=0, dim=True)
        checkpoint = self._checkpoint(sets, schedule, base, teacher)
        fit(forward, loss, rates, self._batches(samples, schedule, device), checkpoint)
        whole, old = whole.cpu(), old.cpu()
        if known:
            merging.merge(whole, old, merging.measure(old, own, pixels), known)
        else:
            merging.average(whole, old)
        if isinstance(whole, Head):
            return {HEAD: export_head(whole, outputs)}
        return {NETWORK: export_mobilenet(whole, outputs)}

    def _fit(
        self,
        network: nn.Module,
        rates: Rates,
        sets: Sequence[DataSet],
        batches: Batches,
        teacher: Model | None,
        warm_start: Model | None,
    ) -> None:
        checkpoint = self._checkpoint(sets, batches.schedule, teacher, warm_start)
        if self.large_teacher:
            large = self._large_teacher([data for data in sets if any(one.labels for one in data.examples)])
            fit(partial(_with_teacher, network, large), distillation_loss, rates, batches, checkpoint)
        else:
            fit(network, partial(total_loss, from_teacher=teacher is not None), rates, batches, checkpoint)

    def _large_teacher(self, sets: Sequence[DataSet]) -> nn.Module:
        device = start_torch(self.hardware)
        network = Transformer(pretrained_backbone(LARGE_WIDTH)).to(device)
        steps, pixels = min(self.steps, _LARGE_TEACHER_STEPS), _LARGE_TEACHER_TOKENS * DETAIL**2
        schedule = Schedule(steps, _batch(_BATCH, device), pixels, DETAIL, early=0.5)
        batches = self._batches(self._samples(sets, from_labels), schedule, device)
        rates = network.rates(1e-3, 4e-5, frozen=_frozen_blocks(device))
        fit(network, total_loss, rates, batches, self._checkpoint(sets, schedule))
        return network.eval().requires_grad_(False)

    def _batches(self, samples: Sequence[Sequence[Sample]], schedule: Schedule, device: torch.device) -> Batches:
        return Batches(samples, schedule, device, workers=0 if device.type == "cpu" else self.jobs - 1)

    def _taught(self, sets: Sequence[DataSet], teacher: Model) -> list[list[Sample]]:
        with shared_with_workers(teacher) as folder:
            return self._samples(sets, partial(from_teacher, folder), teacher.version)

    def _samples(self, sets: Sequence[DataSet], make: Callable[[Example], Sample], *key: object) -> list[list[Sample]]:
        work = partial(_cached_sample, make, self.cache, key)
        return [list(in_parallel(work, data.examples, self.jobs, data.name)) for data in sets if data.examples]

    def _checkpoint(self, sets: Sequence[DataSet], schedule: Schedule, *models: Model | None) -> Path:
        photos = [[example.fingerprint for example in data.examples] for data in sets]
        versions = [model and (model.version, model.checksums) for model in models]
        return self.cache.path("network", photos, schedule, versions, self.large_teacher)


def _batch(on_cpu: int, device: torch.device) -> int:
    """Small batches would leave a GPU waiting."""
    return on_cpu if device.type == "cpu" else 6 * on_cpu


def _frozen_blocks(device: torch.device) -> int:
    """On a CPU, half of the backbone stays as pretrained, which halves the cost."""
    return 6 if device.type == "cpu" else 2


def _with_teacher(network: _Forward, teacher: _Forward, *inputs: Tensor) -> dict[str, Tensor]:
    return {f"teacher_{name}": value for name, value in teacher(*inputs).items()} | network(*inputs)


def _on_shared_edges(network: MobileNet, old: MobileNet, rgb: Tensor) -> dict[str, Tensor]:
    return _with_teacher(network.from_edges, old.from_edges, old.encoder.edges(rgb))


def _on_shared_features(head: Head, old: Head, backbone: Session, rgb: Tensor) -> dict[str, Tensor]:
    photos = as_patches(rgb).cpu().contiguous().numpy()
    features = torch.from_numpy(np.concatenate([backbone(photo=one[None])["features"] for one in photos]))
    return _with_teacher(head, old, features.to(rgb.device, memory_format=torch.channels_last), rgb)


def _cached_sample(
    make: Callable[[Example], Sample], cache: Cache, key: tuple[object, ...], example: Example
) -> Sample:
    return Sample(**cache.arrays("samples", (example.fingerprint, *key), lambda: vars(make(example))))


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
