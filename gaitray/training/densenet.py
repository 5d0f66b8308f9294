"""A DenseNet of timm in two parts, rearranged for speed with its batch norms held fixed."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

FROZEN_LAYERS = 3  # of the last dense block; Keras calls their output conv5_block3_concat


class FixedNorm(nn.Module):
    """A batch norm as the scale and shift that it applies in inference."""

    def __init__(self, norm: Any) -> None:
        super().__init__()
        scale = norm.weight.detach() / (norm.running_var + norm.eps).sqrt()
        self.scale = nn.Buffer(scale[:, None, None])
        self.shift = nn.Buffer((norm.bias.detach() - norm.running_mean * scale)[:, None, None])

    def forward(self, values: Tensor, channels: slice = slice(None)) -> Tensor:
        """Applies the norm and its ReLU. `values` may hold just some channels."""
        return torch.addcmul(self.shift[channels], values, self.scale[channels]).relu_()


class DenseLayer(nn.Module):
    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.first, self.squeeze = FixedNorm(layer.norm1), layer.conv1
        self.second, self.grow = FixedNorm(layer.norm2), layer.conv2

    def forward(self, *parts: Tensor) -> Tensor:
        """Applies the layer to channels given in parts, so that a frozen one needs no gradient."""
        kernels = self.squeeze.weight.split([part.shape[1] for part in parts], dim=1)
        start, squeezed = 0, []
        for part, kernel in zip(parts, kernels, strict=True):
            channels = slice(start, start := start + part.shape[1])
            squeezed.append(functional.conv2d(self.first(part, channels), kernel))
        return self.grow(self.second(sum(squeezed[1:], squeezed[0])))


class DenseBlock(nn.Module):
    """A dense block for inference, whose layers fill one array instead of copying their inputs."""

    def __init__(self, layers: list[Any]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(map(DenseLayer, layers))
        self.growth = layers[0].conv2.out_channels

    def forward(self, values: Tensor) -> Tensor:
        count, filled, height, width = values.shape
        channels = filled + self.growth * len(self.layers)
        grown = values.new_empty(count, height, width, channels).permute(0, 3, 1, 2)
        grown[:, :filled] = values
        for layer in self.layers:
            grown[:, filled : filled + self.growth] = layer(grown[:, :filled])
            filled += self.growth
        return grown


def frozen_part(densenet: Any) -> nn.Module:
    """Returns the layers from normalised images to the freeze point. For inference only."""
    parts = densenet.features
    modules = [parts.conv0, FixedNorm(parts.norm0), parts.pool0]
    for number in (1, 2, 3):
        block = parts.get_submodule(f"denseblock{number}")
        transition = parts.get_submodule(f"transition{number}")
        # Averaging commutes with a 1x1 convolution, which is then a quarter of the work.
        modules += [DenseBlock(list(block.values())), FixedNorm(transition.norm)]
        modules += [transition.pool, transition.conv]
    return nn.Sequential(*modules, DenseBlock(list(parts.denseblock4.values())[:FROZEN_LAYERS]))


class Tail(nn.Module):
    """The layers from the freeze point to pooled features. Only its convolutions learn."""

    def __init__(self, densenet: Any) -> None:
        super().__init__()
        layers = list(densenet.features.denseblock4.values())[FROZEN_LAYERS:]
        self.layers = nn.ModuleList(map(DenseLayer, layers))
        self.last = FixedNorm(densenet.features.norm5)

    def forward(self, frozen: Tensor) -> Tensor:
        grown = self.layers[0](frozen)
        for layer in list(self.layers)[1:]:
            grown = torch.cat([grown, layer(frozen, grown)], dim=1)
        return self.last(torch.cat([frozen, grown], dim=1)).mean((2, 3))


class FusedTail(Tail):
    """Averages the features of stored activations [sample, region, channel, height, width]."""

    def forward(self, frozen: Tensor) -> Tensor:
        values = frozen.flatten(0, 1).to(torch.float32, memory_format=torch.channels_last)
        return super().forward(values).unflatten(0, frozen.shape[:2]).mean(1)
