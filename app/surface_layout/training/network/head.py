"""From the backbone's coarse features and the photo's fine detail to class scores and a horizon."""

from torch import Tensor, nn
from torch.nn import functional

from surface_layout.core.classes import Surface
from surface_layout.training.network.backbone import TAPS, WIDTH, normalise
from surface_layout.training.network.outputs import KINDS, enlarge, named_outputs

_CONTEXT = 160


class Head(nn.Module):
    """Plain convolutions only: their weights keep their names in ONNX, so fine-tuning can start from that file."""

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        classes = len(Surface)
        self.reduce = nn.Conv2d(len(TAPS) * width, _CONTEXT, 1)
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
        self.coarse_kinds, self.fine_kinds = nn.Conv2d(_CONTEXT, KINDS, 1), nn.Conv2d(32, KINDS, 1)
        for layer in (self.detail2, self.detail4, self.join4, self.refine4, self.join2):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, features: Tensor, detail: Tensor) -> dict[str, Tensor]:
        relu = functional.relu
        context = self.reduce(features)
        context = context + self.scene(relu(context).mean(dim=(2, 3), keepdim=True))
        context = context + self.context1(relu(context))
        context = context + self.context2(relu(context))
        eighth = functional.pixel_shuffle(self.unfold(relu(context)), 2)

        half = relu(self.detail2(normalise(detail)))
        quarter = relu(self.join4(relu(enlarge(eighth) + self.detail4(half))))
        half = relu(self.join2(relu(enlarge(self.refine4(quarter)) + half)))
        scores = enlarge(self.coarse(eighth), 4.0) + self.fine(half)
        kinds = enlarge(self.coarse_kinds(relu(context)), 4.0) + self.fine_kinds(quarter)
        return named_outputs(scores, kinds, self.horizon(context))
