import copy

import pytest
import torch
from torch import nn

from medtl_gui.learning.depthwise import quicken_depthwise


@pytest.mark.parametrize("size", [2, 7, 12])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("side", [3, 5, 7])
def test_values_and_gradients_are_torchs_own(side, stride, size):
    torch.manual_seed(0)
    plain = nn.Conv2d(6, 6, side, stride, side // 2, groups=6, bias=side == 7)
    quick = copy.deepcopy(plain)
    quicken_depthwise(quick)
    assert type(quick) is not nn.Conv2d
    values = torch.randn(3, 6, size, size).contiguous(memory_format=torch.channels_last).requires_grad_()
    found = []
    for layer in (plain, quick):
        result = layer(values)
        found.append([result, *torch.autograd.grad(result.sin().sum(), [values, *layer.parameters()])])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
