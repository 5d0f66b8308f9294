"""Rectangles placed in the silhouette's box: the paper's blocks, patches and poles."""

import math
from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.keys import key_names
from gaitray.occlusion.base import Occlusion, require_place, require_share
from gaitray.occlusion.geometry import box, centred, rectangle


@key_names("Block", "rows", "columns")
@dataclass(frozen=True, kw_only=True)
class Block(Occlusion):
    """A rectangle. Its spans are shares of the box, from its top and from its left."""

    family: str = "block"
    rows: tuple[float, float] = (0.0, 1.0)
    columns: tuple[float, float] = (0.0, 1.0)

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        body = box(image)
        return rectangle(image, body.rows(*self.rows), body.columns(*self.columns))


@key_names("Patch", "area", "x", "y")
@dataclass(frozen=True, kw_only=True)
class Patch(Occlusion):
    """A rectangle of the box's shape, moved inwards if need be so that all of it counts."""

    family: str = "patch"
    area: float = 0.2  # share of the box
    x: float = 0.5  # the centre, from the box's left (0) to its right (1)
    y: float = 0.5  # and from its top (0) to its bottom (1)

    def __post_init__(self) -> None:
        require_share("area", self.area)
        require_place("x", self.x)
        require_place("y", self.y)

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        side = math.sqrt(self.area)
        return Block(rows=centred(self.y, side), columns=centred(self.x, side)).mask(image, rng)


@key_names("Pole", "width", "x")
@dataclass(frozen=True, kw_only=True)
class Pole(Occlusion):
    """An upright bar through the whole image."""

    family: str = "pole"
    width: float = 0.2  # share of the box's width
    x: float | None = None  # the centre, from left (0) to right (1); unset: random for each image

    def __post_init__(self) -> None:
        require_share("width", self.width)
        if self.x is not None:
            require_place("x", self.x)

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        x = rng.uniform(self.width / 2, 1 - self.width / 2) if self.x is None else self.x
        return Block(columns=centred(x, self.width)).mask(image, rng)


BLOCKS: dict[str, Occlusion] = {
    "leftA": Block(columns=(0.0, 0.25)),
    "leftB": Block(columns=(0.0, 0.5)),
    "rightA": Block(columns=(0.75, 1.0)),
    "rightB": Block(columns=(0.5, 1.0)),
    **{f"top{band}": Block(rows=(i / 5, (i + 1) / 5)) for i, band in enumerate("ABCDE")},
}

MAX_STEPS = 32


def sliding(steps: int = 6) -> dict[str, Occlusion]:
    """Covers the box with `steps` x `steps` patches, each overlapping its neighbours by half."""
    if not 2 <= steps <= MAX_STEPS:
        raise ValueError(f"steps must be from 2 to {MAX_STEPS}, not {steps}")
    ends = [i / (steps + 1) for i in range(steps + 2)]
    return {
        f"sliding{steps}-r{row + 1}c{column + 1}": Block(
            family="sliding",
            rows=(ends[row], ends[row + 2]),
            columns=(ends[column], ends[column + 2]),
        )
        for row in range(steps)
        for column in range(steps)
    }
