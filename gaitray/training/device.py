"""Where a network runs, in what layout, and from which random numbers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import torch
from torch import nn

from gaitray.model import Context

Network = TypeVar("Network", bound=nn.Module)


def place(network: Network, device: str) -> Network:
    """Move the network to the device, with channels last."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def same_random_numbers(device: str) -> AbstractContextManager[None]:
    """Afterwards, torch draws the numbers that it would have drawn without the block."""
    return torch.random.fork_rng([torch.device(device)] if device != "cpu" else [])


@contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Inside, torch's random numbers follow from the job's seed. Outside, they are untouched."""
    with (
        same_random_numbers(context.device),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        torch.manual_seed(context.seed)
        yield
