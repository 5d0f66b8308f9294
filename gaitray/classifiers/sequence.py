"""The base of every backbone that trains a network on a walk's frames."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gaitray.arrays import Array, Images, Weights
from gaitray.classifiers.base import Predictor, are_numbers
from gaitray.classifiers.recipe import TrainedClassifier
from gaitray.keys import key_names
from gaitray.model import MAX_SIZE, Context

if TYPE_CHECKING:
    from torch import Tensor, nn

MOST_FRAMES = 720  # of one walk that a trained network is shown, which bounds its memory
_SHAPE = "/shape"  # the classes and the image size, stored beside the network's own weights
_OFFSET = "/offset"  # added to a number
_OFFSET_WALKS = 256


@key_names("SequenceClassifier", "size", "steps", "frames", "shift", "zoom", "rotation")
@dataclass(frozen=True, kw_only=True)
class SequenceClassifier(TrainedClassifier):
    """A network, given by `build`. It trains on short clips, and is applied to whole walks.

    Its `inputs` are a sequence of walks, each of uint8 frames [frame, height, width].
    """

    reads_frames: ClassVar[bool] = True
    regresses: ClassVar[bool] = True
    ordered: ClassVar[bool] = True  # False: a clip is any frames of the walk, in any order

    size: int | None = None  # None: the data's size
    steps: int = 500
    frames: int = 12  # in a clip; a shorter walk repeats
    shift: float = 0.0  # each clip is moved as a whole, by at most this share of its size
    zoom: float = 0.0
    rotation: float = 0.0  # degrees

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(size=(8, MAX_SIZE), steps=(1, 1e8), frames=(1, MOST_FRAMES))
        self.check_ranges(shift=(0, 0.5), zoom=(0, 0.5), rotation=(0, 45))

    @abstractmethod
    def build(self, classes: int, size: int) -> nn.Module:
        """Makes a module from clips [n, frame, `size`, `size`] in [0, 1] to logits [n, `classes`].

        It must take any number of frames from `frames` up. For identity it should return a pair:
        the logits, and vectors [n, ...] whose distances match unseen people.
        """

    def fit(self, inputs: Any, labels: Array, context: Context) -> Weights:
        from gaitray.training.device import place, seeded, weights_of
        from gaitray.training.pixels import jitter

        classes = 1 if are_numbers(labels) else int(labels.max()) + 1
        size = self.size or inputs[0].shape[-1]

        def draw(indices: Tensor) -> Tensor:
            pixels = _to_pixels(self._clips(inputs, indices), size)
            moves = self.shift, self.zoom, self.rotation
            return jitter(pixels, indices >= 0, *moves) if any(moves) else pixels

        with seeded(context):
            network = place(self.build(classes, size), context.device)
            apply = self._on_walks(network, _answers, size, context)
            epochs = (self.steps - 0.5) * self.batch_size / len(labels)  # its steps round up
            self.optimise(network, draw, labels, epochs, context, apply)
        weights = weights_of(network) | {_SHAPE: np.array([classes, size])}
        if are_numbers(labels):  # a whole walk shifts the outputs that were learned on clips
            some = slice(None, None, -(-len(labels) // _OFFSET_WALKS))
            weights[_OFFSET] = np.median(labels[some, None] - apply(inputs[some]), axis=0)
        return weights

    def build_loss(self, labels: Array) -> Callable[[Any, Tensor], Tensor]:
        """Returns the usual loss of `labels`' kind, applied to the logits alone."""
        loss: Any = super().build_loss(labels)

        def of_logits(output: Any, truth: Tensor) -> Tensor:
            placed = loss.to(truth.device) if hasattr(loss, "to") else loss
            return placed(_pair(output)[0], truth)

        return of_logits

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        apply = self._load(weights, _answers, context)
        return (lambda walks: apply(walks) + weights[_OFFSET]) if _OFFSET in weights else apply

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        return self._load(weights, lambda output: _pair(output)[1].flatten(1), context)

    def _clips(self, walks: Any, indices: Tensor) -> Tensor:
        """Sends a clip of each chosen walk to the device, which may have no room for them all."""
        from gaitray.training.batches import resident

        clips = np.stack([self._clip(walks[index]) for index in indices.tolist()])
        return resident(clips, str(indices.device))

    def _clip(self, walk: Images) -> Images:
        import torch

        if self.ordered:
            start = int(torch.randint(max(len(walk) - self.frames, 0) + 1, ()))
            return walk[np.arange(start, start + self.frames) % len(walk)]
        return walk[np.resize(torch.randperm(len(walk)).numpy(), self.frames)]

    def _load(self, weights: Weights, read: Callable[[Any], Tensor], context: Context) -> Predictor:
        from gaitray.training.device import load_weights, place, seeded

        classes, size = weights[_SHAPE].tolist()
        with seeded(context):
            network = self.build(classes, size)
        load_weights(network, {name: weights[name] for name in weights if name[0] != "/"})
        return self._on_walks(place(network, context.device), read, size, context)

    def _on_walks(
        self, network: nn.Module, read: Callable[[Any], Tensor], size: int, context: Context
    ) -> Predictor:
        from gaitray.training.inference import infer

        def of_bytes(clip: Tensor) -> Tensor:
            return read(network(_to_pixels(clip[:1], size)))  # any others are padding

        def of_walk(walk: Images) -> Array:
            shown = np.arange(np.clip(len(walk), self.frames, MOST_FRAMES)) % len(walk)
            return infer(network, of_bytes, walk[None, shown], device=context.device, chunk=1)

        return lambda walks: np.concatenate([of_walk(walk) for walk in walks])


def _to_pixels(clips: Tensor, size: int) -> Tensor:
    from gaitray.training.pixels import to_pixels

    return to_pixels(clips.flatten(0, 1), size).view(*clips.shape[:2], size, size)


def _pair(output: Any) -> tuple[Tensor, Tensor]:
    """Returns a network's logits and vectors. Without vectors, the logits serve as both."""
    return output[:2] if isinstance(output, tuple) else (output, output)


def _answers(output: Any) -> Tensor:
    """Returns the probabilities, or the number if there is one output."""
    logits = _pair(output)[0].float()
    return logits.softmax(1) if logits.shape[1] > 1 else logits
