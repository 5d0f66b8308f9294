"""Where a network runs, in what precision and layout, and from which random numbers."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from torch import nn

from gaitray.model import Context

Network = TypeVar("Network", bound=nn.Module)


@cache
def has_bf16(device: str) -> bool:
    """Whether the hardware computes in bfloat16. Emulating it is slower than float32."""
    if torch.device(device).type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def autocast(device: str) -> torch.autocast:
    """The fastest precision for forward passes. Take losses from `.float()` outputs."""
    return torch.autocast(torch.device(device).type, torch.bfloat16, enabled=has_bf16(device))


def place(network: Network, device: str) -> Network:
    """The network on the device, with its convolutions channels-last."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


@contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Inside, torch's random numbers follow from the job's seed. Outside, they are untouched."""
    device = torch.device(context.device)
    with (
        torch.random.fork_rng([device] if device.type == "cuda" else []),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        torch.manual_seed(context.seed)
        yield


@contextmanager
def evaluating(network: nn.Module, device: str) -> Iterator[None]:
    """Inference in the midst of training: each module gets its own mode back afterwards."""
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad(), autocast(device):
            yield
    finally:
        for module, training in modes.items():
            module.training = training
