"""The network of `fast`: MobileNetV4-small, a few attention blocks at 1/32, and a light decoder."""

from collections.abc import Sequence

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from surface_layout.core.classes import Surface
from surface_layout.training.network.backbone import attend, normalise
from surface_layout.training.network.depthwise import DepthwiseConv2d
from surface_layout.training.network.outputs import KINDS, enlarge, named_outputs

PRETRAINED = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
# Width, first depthwise kernel, second depthwise kernel and expansion, as in the pretrained network.
_SIXTEENTH = [(96, 5, 5, 3), *[(96, 0, 3, 2)] * 4, (96, 3, 0, 4)]
_THIRTY_SECOND = [(128, 3, 3, 6), (128, 5, 5, 4), (128, 0, 5, 4), (128, 0, 5, 3), *[(128, 0, 3, 4)] * 2]
_WIDTH, _HEADS, _DEPTH = 192, 6, 3
_USUAL_WEIGHT = 0.06  # root mean square, in the pretrained network


class Layer(nn.Module):
    """A convolution, its batch normalisation and, by default, a ReLU."""

    def __init__(self, conv: nn.Conv2d, *, relu: bool = True) -> None:
        super().__init__()
        self.conv, self.relu = conv, relu
        self.bn: nn.Module = nn.BatchNorm2d(conv.out_channels)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.relu(self.bn(self.conv(maps)), inplace=True) if self.relu else self.bn(self.conv(maps))


def _layer(inputs: int, outputs: int, side: int = 1, stride: int = 1, *, relu: bool = True) -> Layer:
    return Layer(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False), relu=relu)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, first: int, second: int, expansion: int, *, stride: int = 1) -> None:
        super().__init__()
        wide = inputs * expansion
        self.dw_start = Layer(DepthwiseConv2d(inputs, first, 1), relu=False) if first else nn.Identity()
        self.pw_exp = _layer(inputs, wide)
        self.dw_mid = Layer(DepthwiseConv2d(wide, second, stride)) if second else nn.Identity()
        self.pw_proj = _layer(wide, outputs, relu=False)
        self.is_residual = stride == 1

    def forward(self, maps: Tensor) -> Tensor:
        changed = self.pw_proj(self.dw_mid(self.pw_exp(self.dw_start(maps))))
        return maps + changed if self.is_residual else changed


def _stage(inputs: int, blocks: Sequence[tuple[int, int, int, int]]) -> nn.Sequential:
    return nn.Sequential(Bottleneck(inputs, *blocks[0], stride=2), *(Bottleneck(one[0], *one) for one in blocks[1:]))


class TokenNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.flatten(0, 1)).view_as(input)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.qkv, self.mix = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.fc1, self.fc2 = nn.Linear(_WIDTH, 2 * _WIDTH, bias=False), nn.Linear(2 * _WIDTH, _WIDTH)
        # The tokens come to share a large constant, which without this drives whole blocks below the ReLU's zero.
        self.bn: nn.Module = TokenNorm(2 * _WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.mix(attend(self.qkv(self.norm1(tokens)), _WIDTH, _HEADS))
        return tokens + self.fc2(functional.relu(self.bn(self.fc1(self.norm2(tokens)))))


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = _layer(3, 32, 3, 2)
        quarter = nn.Sequential(_layer(32, 32, 3, 2), _layer(32, 32))
        eighth = nn.Sequential(_layer(32, 96, 3, 2), _layer(96, 64))
        self.blocks = nn.ModuleList([quarter, eighth, _stage(64, _SIXTEENTH), _stage(96, _THIRTY_SECOND)])

    def edges(self, photo: Tensor) -> Tensor:
        """The features at 1/4, from the first layers, which training leaves as they are."""
        return self.blocks[0](self.stem(normalise(photo)))

    def forward(self, edges: Tensor) -> list[Tensor]:
        """Features at 1/4, 1/8, 1/16 and 1/32."""
        levels = [edges]
        for block in self.blocks[1:]:
            levels.append(block(levels[-1]))
        return levels


class Decoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed, self.positions = _layer(128, _WIDTH, relu=False), nn.Parameter(0.02 * torch.randn(1, _WIDTH, 8, 8))
        self.context = nn.Sequential(*(Attention() for _ in range(_DEPTH)), nn.LayerNorm(_WIDTH))
        self.down16, self.side16 = _layer(_WIDTH, 128, relu=False), _layer(96, 128, relu=False)
        self.mix16 = nn.Sequential(Bottleneck(128, 128, 0, 5, 2), Bottleneck(128, 128, 0, 3, 2))
        self.down8, self.side8 = _layer(128, 64, relu=False), _layer(64, 64, relu=False)
        self.mix8 = Bottleneck(64, 64, 0, 3, 2)
        self.down4, self.side4 = _layer(64, 32, relu=False), _layer(32, 32, relu=False)
        self.mix4 = nn.Sequential(Layer(DepthwiseConv2d(32, 3, 1)), _layer(32, 32))
        self.coarse, self.fine = nn.Conv2d(64, len(Surface), 1), nn.Conv2d(32, 4 * len(Surface), 1)
        self.coarse_kinds, self.fine_kinds = nn.Conv2d(64, KINDS, 1), nn.Conv2d(32, KINDS, 1)
        self.horizon = nn.Conv2d(128, 2, 1)

    def forward(self, x4: Tensor, x8: Tensor, x16: Tensor, x32: Tensor) -> dict[str, Tensor]:
        x32 = self.embed(x32) + functional.interpolate(self.positions, x32.shape[2:], mode="bilinear")
        batch, _, rows, columns = x32.shape
        tokens = self.context(x32.permute(0, 2, 3, 1).reshape(batch, -1, _WIDTH))
        x32 = tokens.reshape(batch, rows, columns, _WIDTH).permute(0, 3, 1, 2)
        x16 = self.mix16(enlarge(self.down16(x32)) + self.side16(x16))
        x8 = self.mix8(enlarge(self.down8(x16)) + self.side8(x8))
        x4 = self.mix4(functional.relu(enlarge(self.down4(x8)) + self.side4(x4)))
        scores = enlarge(self.coarse(x8), 4.0) + functional.pixel_shuffle(self.fine(x4), 2)
        return named_outputs(scores, enlarge(self.coarse_kinds(x8)) + self.fine_kinds(x4), self.horizon(x16))


class MobileNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = Encoder(), Decoder()

    def forward(self, photo: Tensor) -> dict[str, Tensor]:
        """From (n, 3, h, w), with values 0 to 255 and sides that are multiples of 32."""
        return self.from_edges(self.encoder.edges(photo))

    def from_edges(self, edges: Tensor) -> dict[str, Tensor]:
        return self.decoder(*self.encoder(edges))

    def folded(self) -> MobileNet:
        """With each batch normalisation folded into its convolution: the form that is stored, and fine-tuned."""
        fold(self)
        return self

    def sharpen(self, factor: float) -> None:
        """Multiply the class scores."""
        with torch.no_grad():
            for parameter in (*self.decoder.coarse.parameters(), *self.decoder.fine.parameters()):
                parameter.mul_(factor)

    def doubt_ground(self, margin: float) -> None:
        """Lower the log odds of ground everywhere."""
        assert self.decoder.coarse.bias is not None
        with torch.no_grad():
            self.decoder.coarse.bias[Surface.GROUND] -= margin


def _normalised(module: nn.Module) -> dict[Layer | Attention, nn.Conv2d | nn.Linear]:
    """Each part that has a `bn`, and the layer which feeds that."""
    parts = (part for part in module.modules() if isinstance(part, Layer | Attention))
    return {part: part.conv if isinstance(part, Layer) else part.fc1 for part in parts}


def fold(module: nn.Module) -> None:
    for part, layer in _normalised(module.eval()).items():
        if isinstance(bn := part.bn, nn.BatchNorm2d | TokenNorm):
            assert bn.running_mean is not None and bn.running_var is not None
            layer.weight, layer.bias = fuse_conv_bn_weights(
                layer.weight, layer.bias, bn.running_mean, bn.running_var, bn.eps, bn.weight, bn.bias
            )
            part.bn = nn.Identity()


@torch.no_grad()
def unfold(network: MobileNet, parts: Sequence[nn.Module], photos: Tensor) -> None:
    """Give the parts' batch normalisations back, with the statistics of `photos`. No answer changes.

    The learning rates of a long run are those of a network that has them.
    """
    statistics: dict[nn.Module, tuple[Tensor, Tensor]] = {}

    def note(layer: nn.Module, _: object, output: Tensor) -> None:
        statistics[layer] = torch.var_mean(output, dim=(0, 1) if isinstance(layer, nn.Linear) else (0, 2, 3))

    layers = _normalised(nn.ModuleList(parts))
    hooks = [layer.register_forward_hook(note) for layer in layers.values()]
    network.eval()(photos)
    for (part, layer), hook in zip(layers.items(), hooks, strict=True):
        hook.remove()
        variance, mean = statistics[layer]
        assert layer.bias is not None
        # Filters of one size learn at one pace.
        gain = _USUAL_WEIGHT / layer.weight.flatten(1).square().mean(dim=1).sqrt().clamp(min=1e-8)
        part.bn = bn = (nn.BatchNorm2d if isinstance(part, Layer) else TokenNorm)(len(mean), device=mean.device).eval()
        bn.running_mean, bn.running_var = gain * (mean - layer.bias), gain**2 * variance
        bn.weight.copy_((bn.running_var + bn.eps).sqrt() / gain)
        bn.bias.copy_(mean)
        layer.weight.movedim(0, -1).mul_(gain)
        layer.register_parameter("bias", None)


def pretrained_mobilenet() -> MobileNet:
    network, source = MobileNet(), load_file(hf_hub_download(PRETRAINED, "model.safetensors"))
    state = {
        name.replace("conv_stem", "stem.conv").replace("bn1", "bn" if name.startswith("blocks") else "stem.bn"): value
        for name, value in source.items()
    }
    network.encoder.load_state_dict({name: state[name] for name in network.encoder.state_dict()})
    return network
