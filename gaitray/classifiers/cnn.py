"""The occlusion paper's convolutional network."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar

from gaitray.classifiers.network import NetworkClassifier
from gaitray.keys import key_names

if TYPE_CHECKING:
    from torch import nn


@key_names("Cnn", "width", "dense", "dropout")
@dataclass(frozen=True, kw_only=True)
class Cnn(NetworkClassifier):
    """Three blocks of convolution, LeakyReLU and max-pooling, then two dense layers."""

    replayable: ClassVar[bool] = True

    width: int = 32  # channels of the first block; each later block doubles them
    dense: int = 128  # units of the first dense layer; the second has half
    dropout: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(width=(1, 512), dense=(2, 4096), dropout=(0, 0.95))

    def build(self, classes: int, size: int) -> nn.Module:
        from torch import nn

        from gaitray.training.convolutions import accelerate
        from gaitray.training.pooled_convolutions import PooledConvolutions

        widths = (self.width, 2 * self.width, 4 * self.width)
        units = (widths[-1] * (size // 8) ** 2, self.dense, self.dense // 2)
        network = nn.Sequential(accelerate(PooledConvolutions(widths)))
        for inputs, outputs in pairwise(units):
            network.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(self.dropout)])
        return network.append(nn.Linear(units[-1], classes))
