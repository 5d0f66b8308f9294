"""The identification paper's method: averaged features of body regions, then discriminants."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from gaitray.arrays import Array, Weights
from gaitray.classifiers import discriminant
from gaitray.classifiers.base import Predictor, are_numbers
from gaitray.classifiers.pretrained import DENSENET201, check_model, create, given, weights_file
from gaitray.classifiers.recipe import TrainedClassifier
from gaitray.classifiers.regions import DENSENETS, RegionFeatures, architecture
from gaitray.keys import key_names
from gaitray.model import MAX_SIZE, Context

if TYPE_CHECKING:
    from torch import nn

_REGIONS = ("body", "arms", "legs")
_TAIL = "tail."  # starts the names of the fine-tuned weights


@key_names("DenseNetFusion", "regions", "body", "arms", "legs", "trunk", "weights", "size",
           "epochs", "shrinkage")  # fmt: skip
@dataclass(frozen=True, kw_only=True)
class DenseNetFusion(TrainedClassifier):
    """Classifies the mean of its extractors' outputs [sample, region, ...] by discriminants."""

    replayable: ClassVar[bool] = True
    regresses: ClassVar[bool] = True

    regions: tuple[Literal["body", "arms", "legs"], ...] = ("body", "arms", "legs")
    body: tuple[float, float] = (0.0, 1.0)  # top and bottom, as shares of the image's height
    arms: tuple[float, float] = (0.18, 0.56)
    legs: tuple[float, float] = (0.53, 1.0)
    trunk: str = DENSENET201
    weights: Path | None = None  # a local safetensors file, in place of the download
    size: int = 224
    epochs: int = 0  # of fine-tuning; with 0 the whole trunk stays frozen
    batch_size: int = 16
    learning_rate: float = 1e-4
    shrinkage: float = 0.5  # of the within-class covariance, toward a sphere

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(size=(32, MAX_SIZE), epochs=(0, 100_000), shrinkage=(1e-4, 1))
        if not self.regions or len(set(self.regions) & set(_REGIONS)) < len(self.regions):
            raise ValueError(f"regions must name some of {', '.join(_REGIONS)}, each at most once")
        for region in _REGIONS:
            top, bottom = getattr(self, region)
            if not 0 <= top < bottom <= 1:
                raise ValueError(f"{region} must be [top, bottom], with 0 <= top < bottom <= 1")
        if self.epochs and architecture(self.trunk) not in DENSENETS:
            raise ValueError(f"epochs must be 0 unless trunk is one of {', '.join(DENSENETS)}")

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return self.epochs == 0

    def pretrained_file(self) -> Path:
        return weights_file(self.trunk, self.weights)

    def check(self, size: int) -> None:
        check_model(self.trunk, self.size, self.weights, num_classes=0)

    def extractors(self) -> tuple[RegionFeatures, ...]:
        return tuple(
            RegionFeatures(
                trunk=self.trunk,
                weights=self.weights,
                size=self.size,
                band=(float(top), float(bottom)),
                pooled=self.epochs == 0,
            )
            for top, bottom in (getattr(self, region) for region in self.regions)
        )

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        if self.epochs:
            return self._fine_tune(inputs, labels, context)
        return self._discriminants(inputs.mean(1), labels)

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        features = self._features(weights, context)
        return lambda inputs: discriminant.predict(weights, features(inputs))

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        features = self._features(weights, context)
        return lambda inputs: discriminant.project(weights, features(inputs)).astype(np.float32)

    def _discriminants(self, features: Array, labels: Array) -> Weights:
        if are_numbers(labels):
            return discriminant.fit_numbers(features, labels, self.shrinkage)
        return discriminant.fit(features, labels, self.shrinkage, self.balance_classes)

    def _fine_tune(self, inputs: Array, labels: Array, context: Context) -> Weights:
        """Trains one tail for all regions, so that their features stay fit to be averaged."""
        from torch import nn

        from gaitray.training.batches import resident
        from gaitray.training.device import place, seeded, weights_of

        tail = self._tail(given(context), context)
        features = _through(tail, context)
        activations = resident(inputs, context.device)

        def apply(others: Array) -> Array:
            fitted = self._discriminants(features(inputs), labels)
            return discriminant.predict(fitted, features(others))

        with seeded(context):
            outputs = 1 if are_numbers(labels) else int(labels.max()) + 1
            head = nn.Linear(DENSENETS[architecture(self.trunk)][1], outputs)
            network = place(nn.Sequential(tail, head), context.device)
            self.optimise(network, activations.__getitem__, labels, self.epochs, context, apply)
        tuned = {_TAIL + name: value for name, value in weights_of(tail).items()}
        return tuned | self._discriminants(features(inputs), labels)

    def _features(self, weights: Weights, context: Context) -> Predictor:
        if not self.epochs:
            return lambda inputs: inputs.mean(1)
        from gaitray.training.device import load_weights

        tail = self._tail(None, context)
        load_weights(tail, {name: weights[_TAIL + name] for name in tail.state_dict()})
        return _through(tail, context)

    def _tail(self, pretrained: Weights | None, context: Context) -> nn.Module:
        from gaitray.training.densenet import FusedTail
        from gaitray.training.device import place, seeded

        with seeded(context):
            densenet = create(self.trunk, 32, pretrained, num_classes=0)  # any size will do
        return place(FusedTail(densenet), context.device)


def _through(tail: nn.Module, context: Context) -> Predictor:
    from gaitray.training.inference import infer

    return lambda inputs: infer(tail, tail, inputs, device=context.device, chunk=4)
