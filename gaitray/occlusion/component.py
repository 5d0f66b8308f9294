"""The paper's body parts, placed from body proportions and each GEI's torso axis."""

from dataclasses import dataclass

import numpy as np

from gaitray.arrays import Images, Masks
from gaitray.keys import key_names
from gaitray.occlusion.base import Occlusion
from gaitray.occlusion.geometry import Box, box, rectangle

# Bands of the body, as shares of its height from the top.
_CHEST = (0.19, 0.31)
_WAIST = (0.33, 0.45)


@key_names("Component", "rows", "across", "torso")
@dataclass(frozen=True, kw_only=True)
class Component(Occlusion):
    """A rectangle measured in body heights, so that it is not fitted to the part it hides.

    The walker faces left, as loading leaves every GEI.
    """

    version = 2

    family: str = "component"
    rows: tuple[float, float]  # from the top of the head
    across: tuple[float, float]  # from the torso's axis: negative in front, positive behind
    torso: tuple[float, float] = _CHEST  # the rows that give the axis; never hidden ones

    def mask(self, image: Images, rng: np.random.Generator) -> Masks:
        body = box(image)
        axis = _centre(image, body, self.torso)
        first, last = (max(round(axis + side * body.height), 0) for side in self.across)
        return rectangle(image, body.rows(*self.rows), slice(first, last))


def _centre(image: Images, body: Box, band: tuple[float, float]) -> float:
    """Measures how far from the image's left edge a band's centre of brightness lies."""
    profile = image[body.rows(*band)].sum(axis=0, dtype=float)
    total = profile.sum()
    return profile @ np.arange(0.5, len(profile)) / total if total else len(profile) / 2


COMPONENTS: dict[str, Occlusion] = {
    "head": Component(rows=(0.0, 0.18), across=(-0.22, 0.22)),
    "shoulder": Component(rows=(0.18, 0.32), across=(-0.17, 0.17), torso=_WAIST),
    "rh": Component(rows=(0.36, 0.58), across=(0.06, 0.26)),
    "lh": Component(rows=(0.36, 0.58), across=(-0.28, -0.06)),
    "butt": Component(rows=(0.47, 0.62), across=(-0.01, 0.15)),
    "rt": Component(rows=(0.58, 0.75), across=(-0.03, 0.2)),
    "lt": Component(rows=(0.58, 0.75), across=(-0.24, -0.03)),
    "rc": Component(rows=(0.75, 0.94), across=(-0.01, 0.32)),
    "lc": Component(rows=(0.75, 0.94), across=(-0.3, -0.01)),
}
