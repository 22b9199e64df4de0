"""A depthwise convolution that trains quickly on a CPU.

For large kernels and strides, torch's own gradients take longer than all the rest of a training step.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from surface_layout.core.arrays import Floats, kernel


class DepthwiseConv2d(nn.Conv2d):
    def __init__(self, channels: int, side: int, stride: int) -> None:
        super().__init__(channels, channels, side, stride, side // 2, groups=channels, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or input.device.type != "cpu":
            return super().forward(input)
        output: Tensor = _Depthwise.apply(input, self.weight.to(input.dtype), self.stride[0])  # type: ignore
        return output if self.bias is None else output + self.bias.to(output.dtype)[:, None, None]


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, stride: int) -> Tensor:
        context.save_for_backward(maps, weight)
        context.stride = stride
        return functional.conv2d(maps, weight, None, stride, weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        (maps, weight), stride = context.saved_tensors, context.stride
        side = weight.shape[-1]
        spread = gradient
        if stride > 1:
            spread = torch.zeros_like(maps)
            spread[:, :, ::stride, ::stride] = gradient
        of_maps = functional.conv2d(spread, weight.flip(2, 3), padding=side // 2, groups=len(weight))
        inputs, outputs = (one.detach().permute(0, 2, 3, 1).contiguous().float().numpy() for one in (maps, gradient))
        of_weight = torch.from_numpy(_weight_gradient(inputs, outputs, side, stride)).permute(2, 0, 1)[:, None]
        return of_maps, of_weight.to(weight.dtype), None


@kernel
def _weight_gradient(maps: Floats, gradient: Floats, side: int, stride: int) -> Floats:
    """Channels come last, so that the innermost loop is vectorised."""
    _, height, width, channels = maps.shape
    total = np.zeros((side, side, channels), np.float32)
    for n in range(len(gradient)):
        for y in range(gradient.shape[1]):
            top = y * stride - side // 2
            for x in range(gradient.shape[2]):
                left = x * stride - side // 2
                for i in range(max(0, -top), min(side, height - top)):
                    for j in range(max(0, -left), min(side, width - left)):
                        into, first, second = total[i, j], gradient[n, y, x], maps[n, top + i, left + j]
                        for c in range(channels):
                            into[c] += first[c] * second[c]
    return total
