"""Quicker gradients on a CPU for the depthwise convolutions of MobileNet, EfficientNet and ConvNeXt.

oneDNN has fast depthwise kernels for the forward pass, and for weight gradients up to three columns wide.
Its other cases took over half of a MobileNet step, so they are put in terms of those two.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.grad import conv2d_weight

_WIDEST = 3


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(values, weight)
        ctx.stride = stride
        return functional.conv2d(values, weight, None, stride, weight.shape[-1] // 2, 1, len(weight))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        values, weight = ctx.saved_tensors
        stride, (channels, _, side, _) = ctx.stride, weight.shape
        margin = side // 2
        spread = gradient = gradient.contiguous(memory_format=torch.channels_last)
        if stride > 1:
            spread = torch.zeros_like(values)
            spread[:, :, ::stride, ::stride] = gradient
        of_values = functional.conv2d(spread, weight.flip(2, 3), None, 1, margin, 1, channels)
        if side <= _WIDEST:
            return (
                of_values,
                conv2d_weight(values, weight.shape, gradient, stride, margin, 1, channels),
                None,
            )
        padded, strips = functional.pad(values, [margin] * 4), []
        for first in range(0, side, _WIDEST):
            width = min(_WIDEST, side - first)
            shifted = padded.narrow(3, first, values.shape[3] + width - 1)
            shifted = shifted.contiguous(memory_format=torch.channels_last)
            shape = (channels, 1, side, width)
            strips.append(conv2d_weight(shifted, shape, gradient, stride, 0, 1, channels))
        return of_values, torch.cat(strips, 3), None


class _DepthwiseConv(nn.Conv2d):
    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and values.is_cpu):
            return super().forward(values)
        kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else values.dtype
        result = _Depthwise.apply(values.to(kind), self.weight.to(kind), self.stride[0])
        return result if self.bias is None else result + self.bias.to(kind).view(-1, 1, 1)


def quicken_depthwise(network: nn.Module) -> None:
    for module in network.modules():
        if type(module) is nn.Conv2d and module.groups == module.in_channels == module.out_channels > 1:
            side = module.kernel_size[0]
            if module.padding == (side // 2, side // 2) and module.dilation == (1, 1):
                module.__class__ = _DepthwiseConv
