"""From the backbone's coarse features and the photo's fine detail to class scores and a horizon."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from surface_layout.core.classes import Surface
from surface_layout.training.network.backbone import TAPS, WIDTH, normalise

_CONTEXT = 160


def _double(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")


class Head(nn.Module):
    """Plain convolutions only: their weights keep their names in ONNX, so fine-tuning can start from that file."""

    def __init__(self) -> None:
        super().__init__()
        classes = len(Surface)
        self.reduce = nn.Conv2d(len(TAPS) * WIDTH, _CONTEXT, 1)
        self.scene = nn.Conv2d(_CONTEXT, _CONTEXT, 1)
        self.context1 = nn.Conv2d(_CONTEXT, _CONTEXT, 3, padding=1)
        self.context2 = nn.Conv2d(_CONTEXT, _CONTEXT, 3, padding=1)
        self.horizon = nn.Conv2d(_CONTEXT, 2, 1)
        self.unfold = nn.Conv2d(_CONTEXT, 4 * 32, 1)
        self.coarse = nn.Conv2d(32, classes, 1)
        self.detail2 = nn.Conv2d(3, 16, 4, stride=2, padding=1)
        self.detail4 = nn.Conv2d(16, 32, 4, stride=2, padding=1)
        self.join4 = nn.Conv2d(32, 32, 3, padding=1)
        self.refine4 = nn.Conv2d(32, 16, 3, padding=1)
        self.join2 = nn.Conv2d(16, 16, 3, padding=1)
        self.fine = nn.Conv2d(16, classes, 1)
        for layer in (self.detail2, self.detail4, self.join4, self.refine4, self.join2):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, features: Tensor, detail: Tensor) -> tuple[Tensor, Tensor]:
        """Class scores at half the size of `detail`; per token, its distance below the horizon and log error."""
        relu = functional.relu
        context = self.reduce(features)
        context = context + self.scene(relu(context).mean(dim=(2, 3), keepdim=True))
        context = context + self.context1(relu(context))
        context = context + self.context2(relu(context))
        eighth = functional.pixel_shuffle(self.unfold(relu(context)), 2)

        half = relu(self.detail2(normalise(detail)))
        quarter = relu(self.join4(relu(_double(eighth) + self.detail4(half))))
        half = relu(self.join2(relu(_double(self.refine4(quarter)) + half)))
        scores = functional.interpolate(self.coarse(eighth), scale_factor=4.0, mode="bilinear") + self.fine(half)

        distance, log_error = self.horizon(context).float().split(1, dim=1)
        return scores, torch.cat([0.2 * distance, -5 * torch.sigmoid(-0.3 * log_error)], dim=1)
