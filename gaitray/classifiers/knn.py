"""Nearest neighbours among raw pixels: all of them, or those of some body parts."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import cv2
import numpy as np

from gaitray.arrays import Array, Images, Weights
from gaitray.classifiers.base import PixelClassifier, Predictor, are_numbers
from gaitray.keys import key_names
from gaitray.model import Context

_QUERIES, _REFERENCES = 512, 4096  # rows at a time, which bounds memory
_EXACT_PIXELS = 2**24 // 128**2  # float32 sums this many products of signed bytes exactly
_TIE_BREAK = 1e-4  # small beside a vote, large enough to survive storage as float32


@key_names("NearestNeighbours", "neighbours", "weighting")
@dataclass(frozen=True, kw_only=True)
class NearestNeighbours(PixelClassifier):
    """Ranks classes by the nearest images' votes, and then by their own nearest image.

    A number is the mean of the nearest images' numbers.
    """

    deterministic: ClassVar[bool] = True
    regresses: ClassVar[bool] = True

    neighbours: int = 5
    weighting: Literal["uniform", "distance"] = "uniform"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(neighbours=(1, 1000))

    def fit(self, inputs: Array, labels: Array, context: Context) -> Weights:
        if are_numbers(labels):  # left in order, or ties would go to the lowest number
            return {"rows": self.rows(inputs), "numbers": labels}
        order = np.argsort(labels, kind="stable")
        return {"rows": self.rows(inputs)[order], "labels": labels[order].astype(np.int64)}

    def predictor(self, weights: Weights, context: Context) -> Predictor:
        inked = weights["rows"].any(0)  # the other pixels are equally far from every reference
        references = weights["rows"].compress(inked, axis=1)

        def distances(queries: Array) -> Array:
            outside = np.square(queries[:, ~inked], dtype=float).sum(1, keepdims=True)
            return squared_distances(queries.compress(inked, axis=1), references) + outside

        def predict(images: Images) -> Array:
            parts = np.split(self.rows(images), range(_QUERIES, len(images), _QUERIES))
            if "numbers" in weights:
                return np.concatenate([self._mean(distances(p), weights["numbers"]) for p in parts])
            return np.concatenate([self._vote(distances(p), weights["labels"]) for p in parts])

        return predict

    def embedder(self, weights: Weights, context: Context) -> Predictor:
        return lambda images: self.rows(images) / np.float32(255)

    def _ballots(self, distances: Array) -> tuple[Array, Array]:
        """Returns each query's nearest references, and what each one's say weighs."""
        nearest = _nearest(distances, min(self.neighbours, distances.shape[1]))
        ballots = np.ones(nearest.shape)
        if self.weighting == "distance":
            ballots /= np.sqrt(np.take_along_axis(distances, nearest, 1)) + 1e-6
        return nearest, ballots

    def _mean(self, distances: Array, numbers: Array) -> Array:
        nearest, ballots = self._ballots(distances)
        return np.average(numbers[nearest], 1, ballots, keepdims=True)

    def _vote(self, distances: Array, labels: Array) -> Array:
        """Returns probabilities from squared distances [query, reference]. `labels` is sorted."""
        _, starts, counts = np.unique(labels, return_index=True, return_counts=True)
        nearest, ballots = self._ballots(distances)
        queries = np.arange(len(distances))[:, None]
        if self.balance_classes:
            ballots /= counts[labels[nearest]]
        votes = np.zeros((len(distances), len(counts)))
        np.add.at(votes, (queries, labels[nearest]), ballots / ballots.sum(1, keepdims=True))
        ranks = np.minimum.reduceat(distances, starts, axis=1).argsort(stable=True).argsort()
        scores = votes + _TIE_BREAK / (1 + ranks)
        return (scores / scores.sum(1, keepdims=True)).astype(np.float32)


def _nearest(distances: Array, count: int) -> Array:
    """Finds the columns of each row's `count` least distances. Of equal ones, the first win."""
    # A partition orders ties by processor, so each whole distance is made unique by its column.
    columns = distances.shape[1]
    keys = np.multiply(distances, columns, dtype=np.int64, casting="unsafe")
    keys += np.arange(columns)
    keys.partition(count - 1)
    return np.sort(keys[:, :count]) % columns


def squared_distances(queries: Array, references: Array) -> Array:
    """Computes distances between rows of bytes exactly, so that none depends on other queries."""
    distances = np.zeros((len(queries), len(references)))
    for pixel in range(0, queries.shape[1], _EXACT_PIXELS):
        pixels = slice(pixel, pixel + _EXACT_PIXELS)
        left = queries[:, pixels] - np.float32(128)
        distances += np.vecdot(left, left)[:, None]
        for row in range(0, len(references), _REFERENCES):
            rows = slice(row, row + _REFERENCES)
            right = references[rows, pixels] - np.float32(128)
            distances[:, rows] += np.vecdot(right, right)
            distances[:, rows] -= (2 * left) @ right.T
    return distances


@key_names("Parts", "head", "legs", "gamma")
@dataclass(frozen=True, kw_only=True)
class Parts(NearestNeighbours):
    """Compares only the head and the legs, which bags and coats leave alone."""

    deterministic: ClassVar[bool] = True

    neighbours: int = 1
    head: float = 0.15  # the share of the image's height kept from the top
    legs: float = 0.3  # and from the bottom
    gamma: float = 1.0  # below 1, the faint traces of moving limbs count for more

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_ranges(head=(0, 0.5), legs=(0.1, 0.5), gamma=(0.1, 4))

    def rows(self, images: Images) -> Array:
        pixels = super().rows(images)
        side = round(pixels.shape[1] ** 0.5)
        curve = np.rint(255 * (np.arange(256) / 255) ** self.gamma).astype(np.uint8)
        squares, depth = curve[pixels].reshape(-1, side, side), (np.arange(side) + 0.5) / side
        parts = squares[:, depth < self.head], squares[:, depth > 1 - self.legs]
        centred = [np.stack([_centred(one) for one in part]) for part in parts if part.size]
        return np.concatenate(centred, axis=1).reshape(len(images), -1)


def _centred(part: Images) -> Array:
    """Centres a part sideways. A GEI is centred on its torso, so a bag shifts the head and legs."""
    height, width = part.shape
    mass = part.sum(0)
    shift = (width - 1) / 2 - mass @ np.arange(width) / mass.sum() if mass.any() else 0
    return cv2.warpAffine(part, np.array([[1.0, 0, shift], [0, 1, 0]]), (width, height))
