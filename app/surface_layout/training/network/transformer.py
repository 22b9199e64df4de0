"""The network of `default`, and at twice the width the large teacher: a backbone and its head."""

from torch import Tensor, nn
from torch.nn import functional

from surface_layout.models.network.transformer import DETAIL, PATCH
from surface_layout.training.network.backbone import DEPTH, Backbone
from surface_layout.training.network.head import Head
from surface_layout.training.network.optimisers import Rates


class Transformer(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone, self.head = backbone.requires_grad_(False), Head(backbone.width)

    def forward(self, rgb: Tensor) -> dict[str, Tensor]:
        return self.head(self.backbone(as_patches(rgb)), rgb)

    def rates(self, head: float, last_block: float, *, frozen: int) -> Rates:
        """The earlier a block, the less it changes: that keeps what generalises to unseen scenes."""
        blocks = [(self.backbone.blocks[i], last_block * 0.85 ** (DEPTH - 1 - i)) for i in range(frozen, DEPTH)]
        return [(self.head, head), *blocks]


def as_patches(rgb: Tensor) -> Tensor:
    size = [side // DETAIL * PATCH for side in rgb.shape[2:]]
    return functional.interpolate(rgb, size, mode="bilinear", antialias=True)
