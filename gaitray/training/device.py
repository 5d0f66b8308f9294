"""Moving a network to its device and its weights back, and seeding its random numbers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import torch
from torch import nn

from gaitray.arrays import Weights
from gaitray.model import Context

Network = TypeVar("Network", bound=nn.Module)


def place(network: Network, device: str) -> Network:
    """Moves the network to the device, with channels last."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def weights_of(network: nn.Module) -> Weights:
    # safetensors writes an array's memory as it lies, so channels-last must be undone.
    return {name: value.cpu().numpy().copy("C") for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def same_random_numbers(device: str) -> AbstractContextManager[None]:
    """Puts torch's random number generators back as they were, when the block ends."""
    return torch.random.fork_rng([torch.device(device)] if device != "cpu" else [])


@contextmanager
def seeded(context: Context) -> Iterator[None]:
    """Seeds torch from the job's seed, for the block alone."""
    with (
        same_random_numbers(context.device),
        torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True),
    ):
        torch.manual_seed(context.seed)
        yield
