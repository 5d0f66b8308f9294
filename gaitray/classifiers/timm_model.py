"""Any model of the timm library, pretrained or not."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gaitray.arrays import Weights
from gaitray.classifiers.network import NetworkClassifier
from gaitray.classifiers.pretrained import RESNET18, check_model, create, given, weights_file
from gaitray.keys import key_names
from gaitray.model import Context

if TYPE_CHECKING:
    from torch import Tensor, nn


@key_names("TimmModel", "model", "pretrained", "weights")
@dataclass(frozen=True, kw_only=True)
class TimmModel(NetworkClassifier):
    replayable: ClassVar[bool] = True

    model: str
    pretrained: bool = False
    weights: Path | None = None  # a local safetensors file; it implies `pretrained`

    @property
    def _starts_trained(self) -> bool:
        return self.pretrained or self.weights is not None

    def pretrained_file(self) -> Path | None:
        return weights_file(self.model, self.weights) if self._starts_trained else None

    def check(self, size: int) -> None:
        channels = 3 if self._starts_trained else 1
        check_model(self.model, self.size or size, self.weights, num_classes=2, in_chans=channels)

    def build(self, classes: int, size: int, weights: Weights | None = None) -> nn.Module:
        from torch import nn

        from gaitray.training.convolutions import accelerate
        from gaitray.training.pixels import Normalise

        channels = 3 if self._starts_trained else 1
        network: Any = create(self.model, size, weights, num_classes=classes, in_chans=channels)
        return nn.Sequential(Normalise(network.pretrained_cfg, channels), accelerate(network))

    def build_for_training(self, classes: int, size: int, context: Context) -> nn.Module:
        return self.build(classes, size, given(context) if self._starts_trained else None)

    def hidden(self, network: Any, pixels: Tensor) -> Tensor:
        normalise, model = network
        return model.forward_head(model.forward_features(normalise(pixels)), pre_logits=True)


@key_names("ResNet18")
@dataclass(frozen=True, kw_only=True)
class ResNet18(TimmModel):
    model: str = RESNET18
