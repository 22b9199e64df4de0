"""DINOv2, written out so that it trains and exports with torch alone."""

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from surface_layout.models.network.transformer import PATCH

WIDTH, LARGE_WIDTH, DEPTH = 384, 768, 12  # of `default`, and of the large teacher
PRETRAINED = {WIDTH: "facebook/dinov2-small", LARGE_WIDTH: "facebook/dinov2-base"}
TAPS = (6, 9, 12)  # the blocks whose outputs the head reads
_POSITIONS, _HEAD_WIDTH = 37, 64


def normalise(pixels: Tensor) -> Tensor:
    """From 0..255 to the ImageNet statistics that the backbone was trained with."""
    mean = torch.tensor([123.675, 116.28, 103.53]).to(pixels.device, non_blocking=True).view(1, 3, 1, 1)
    deviation = torch.tensor([58.395, 57.12, 57.375]).to(pixels.device, non_blocking=True).view(1, 3, 1, 1)
    return (pixels - mean) / deviation


def attend(qkv: Tensor, width: int, heads: int) -> Tensor:
    batch = qkv.shape[0]
    query, key, value = qkv.reshape(batch, -1, 3 * heads, width // heads).transpose(1, 2).split(heads, dim=1)
    if qkv.is_cuda:
        attended = functional.scaled_dot_product_attention(query, key, value)
    else:  # on a CPU this is quicker, and it exports to fewer operators
        attended = (query @ key.transpose(2, 3) * (width // heads) ** -0.5).softmax(dim=-1) @ value
    return attended.transpose(1, 2).reshape(batch, -1, width)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.norm1, self.norm2 = nn.LayerNorm(width, eps=1e-6), nn.LayerNorm(width, eps=1e-6)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.gain1, self.gain2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = tokens + self.gain1 * self.mix(
            attend(self.qkv(self.norm1(tokens)), self.width, self.width // _HEAD_WIDTH)
        )
        hidden = functional.gelu(self.fc1(self.norm2(tokens)))
        return torch.add(tokens, self.gain2 * self.fc2(hidden))


class Backbone(nn.Module):
    def __init__(self, width: int = WIDTH) -> None:
        super().__init__()
        self.width = width
        self.embed = nn.Conv2d(3, width, PATCH, PATCH)
        self.summary = nn.Parameter(torch.zeros(1, 1, width))
        self.positions = nn.Parameter(torch.zeros(1, width, _POSITIONS, _POSITIONS))
        self.blocks = nn.ModuleList(Block(width) for _ in range(DEPTH))
        self.norm = nn.LayerNorm(width, eps=1e-6)

    def forward(self, photo: Tensor) -> Tensor:
        """(n, 3, 14 h, 14 w) to (n, 3 · width, h, w)."""
        patches = self.embed(normalise(photo))
        batch, _, rows, columns = patches.shape
        patches = patches + functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.summary.expand(batch, -1, -1), patches.flatten(2).transpose(1, 2)], dim=1)
        taps = []
        for depth, block in enumerate(self.blocks, start=1):
            tokens = block(tokens)
            if depth in TAPS:
                taps.append(self.norm(tokens[:, 1:]))
        return torch.cat(taps, dim=2).reshape(batch, rows, columns, len(TAPS) * self.width).permute(0, 3, 1, 2)


def pretrained_backbone(width: int = WIDTH) -> Backbone:
    source = load_file(hf_hub_download(PRETRAINED[width], "model.safetensors"))
    positions = source["embeddings.position_embeddings"]
    state = {
        "summary": source["embeddings.cls_token"] + positions[:, :1],
        "positions": positions[:, 1:].transpose(1, 2).reshape(1, width, _POSITIONS, _POSITIONS),
    }
    layers = {"embed": "embeddings.patch_embeddings.projection", "norm": "layernorm"}
    for i in range(DEPTH):
        ours, theirs = f"blocks.{i}", f"encoder.layer.{i}"
        for n in (1, 2):
            state[f"{ours}.gain{n}"] = source[f"{theirs}.layer_scale{n}.lambda1"]
            layers[f"{ours}.norm{n}"] = f"{theirs}.norm{n}"
        layers[f"{ours}.mix"] = f"{theirs}.attention.output.dense"
        layers[f"{ours}.fc1"], layers[f"{ours}.fc2"] = f"{theirs}.mlp.fc1", f"{theirs}.mlp.fc2"
        for part in ("weight", "bias"):
            parts = [source[f"{theirs}.attention.attention.{name}.{part}"] for name in ("query", "key", "value")]
            state[f"{ours}.qkv.{part}"] = torch.cat(parts)
    state |= {
        f"{ours}.{part}": source[f"{theirs}.{part}"] for ours, theirs in layers.items() for part in ("weight", "bias")
    }
    backbone = Backbone(width)
    backbone.load_state_dict(state)
    return backbone
