"""A network's state as plain arrays, and back."""

import torch
from torch import nn

from gaitray.arrays import Weights


def weights_of(network: nn.Module) -> Weights:
    # safetensors writes an array's memory as it lies, so channels-last must be undone.
    return {name: value.cpu().numpy().copy("C") for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> None:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
