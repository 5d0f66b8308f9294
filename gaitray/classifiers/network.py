"""The base of every backbone that trains a network on images."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gaitray.arrays import Array, Weights
from gaitray.classifiers.base import Predictor, are_numbers
from gaitray.classifiers.recipe import TrainedClassifier
from gaitray.keys import key_names
from gaitray.model import MAX_SIZE, Context

if TYPE_CHECKING:
    from torch import Tensor, nn

_SHAPE = "/shape"  # the classes and the image size, stored beside the network's own weights
_OFFSET = "/offset"  # added to a number
_OFFSET_IMAGES = 1024


@key_names("NetworkClassifier", "size", "epochs", "augmented_copies", "shift", "zoom", "rotation")
@dataclass(frozen=True, kw_only=True)
class NetworkClassifier(TrainedClassifier):
    """A network, given by `build`. Training, augmentation, devices and storage come with it."""

    regresses: ClassVar[bool] = True

    size: int | None = None  # None: the data's size
    epochs: int = 15
    augmented_copies: int = 5  # an epoch shows each image once as it is, and this often moved
    shift: float = 0.04  # at most this share of the image's size
    zoom: float = 0.05
    rotation: float = 5.0  # degrees

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(
            size=(8, MAX_SIZE),
            epochs=(1, 100_000),
            augmented_copies=(0, 100),
            shift=(0, 0.5),
            zoom=(0, 0.5),
            rotation=(0, 45),
        )

    @abstractmethod
    def build(self, classes: int, size: int) -> nn.Module:
        """Makes a module from pixels [n, 1, `size`, `size`] in [0, 1] to logits [n, `classes`].

        For a number, `classes` is 1 and the output is the number.
        """

    def build_for_training(self, classes: int, size: int, context: Context) -> nn.Module:
        """Calls `build(classes, size)`. Override this to start from `context.pretrained`."""
        return self.build(classes, size)

    def prediction(self, network: nn.Module, pixels: Tensor) -> Tensor:
        """Returns the probabilities that `network`, in evaluation mode, gives to `pixels`."""
        return network(pixels).float().softmax(1)

    def estimate(self, network: nn.Module, pixels: Tensor) -> Tensor:
        """As `prediction(network, pixels)`, but for a number: [n, 1]."""
        return network(pixels).float()

    def hidden(self, network: nn.Module, pixels: Tensor) -> Tensor:
        """Returns what enters `network`'s last linear layer, if it has one, for `pixels`."""
        from torch import nn

        linear = [module for module in network.modules() if isinstance(module, nn.Linear)]
        if not linear:
            return network(pixels)
        seen: list[Tensor] = []
        with linear[-1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            network(pixels)
        return seen[-1].flatten(1)

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        from gaitray.training.batches import resident
        from gaitray.training.device import place, seeded, weights_of
        from gaitray.training.pixels import jitter, to_pixels

        classes = 1 if are_numbers(labels) else int(labels.max()) + 1
        images, size = resident(inputs, context.device), self.size or inputs.shape[-1]

        def draw(indices: Tensor) -> Tensor:
            pixels = to_pixels(images[indices % len(images)], size)
            return jitter(pixels, indices >= len(images), self.shift, self.zoom, self.rotation)

        with seeded(context):
            network = place(self.build_for_training(classes, size, context), context.device)
            apply = _on_images(network, self._answer(classes), size, context)
            copies = np.tile(labels, 1 + self.augmented_copies)
            self.optimise(network, draw, copies, self.epochs, context, apply)
        weights = weights_of(network) | {_SHAPE: np.array([classes, size])}
        if are_numbers(labels):
            # The last steps, and dropout, shift all outputs alike. Training images tell how far.
            some = slice(None, None, -(-len(labels) // _OFFSET_IMAGES))
            weights[_OFFSET] = np.median(labels[some, None] - apply(inputs[some]), axis=0)
        return weights

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        apply = self._load(weights, self._answer(weights[_SHAPE][0]), context)
        return (lambda images: apply(images) + weights[_OFFSET]) if _OFFSET in weights else apply

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        return self._load(weights, self.hidden, context)

    def _answer(self, classes: int) -> Callable[[nn.Module, Tensor], Tensor]:
        return self.estimate if classes == 1 else self.prediction

    def _load(
        self, weights: Weights, output: Callable[[nn.Module, Tensor], Tensor], context: Context
    ) -> Predictor:
        from gaitray.training.device import load_weights, place, seeded

        classes, size = weights[_SHAPE].tolist()
        with seeded(context):
            network = self.build(classes, size)
        load_weights(network, {name: weights[name] for name in weights if name[0] != "/"})
        return _on_images(place(network, context.device), output, size, context)


def _on_images(
    network: nn.Module, output: Callable[[nn.Module, Tensor], Tensor], size: int, context: Context
) -> Predictor:
    from gaitray.training.inference import infer
    from gaitray.training.pixels import to_pixels

    def of_bytes(chunk: Tensor) -> Tensor:
        return output(network, to_pixels(chunk, size))

    return lambda images: infer(network, of_bytes, images, device=context.device)
