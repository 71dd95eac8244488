"""The size of a network, and the work that one image takes."""

from typing import NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from skyloupe_models.device import device_of
from skyloupe_models.segmenters.networks import Network


class Cost(NamedTuple):
    parameters: int  # frozen ones too
    multiply_adds: int  # of the convolutions and matrix products, for one input


def cost_of(net: Network) -> Cost:
    side = net.config.viewing.side
    pixels = torch.zeros(1, 3, side, side, device=device_of(net))
    # The counter does not see into the CPU's fused attention.
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        net.eval()(pixels)
    return Cost(sum(x.numel() for x in net.parameters()), counter.get_total_flops() // 2)
