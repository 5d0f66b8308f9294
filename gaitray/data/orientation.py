"""Which ready-made GEIs to mirror, so that all side views face left. No label is used."""

import numpy as np
import pandas as pd

from gaitray.arrays import Array, Images
from gaitray.images import poses

# Strides. In oblique views, between the two, perspective hides which way the toes point.
_FRONTAL, _SIDE = 0.06, 0.105
_CLEAR = 0.02  # a `facing` that counts as a vote
_STRAYS = 1 / 500  # so few votes against the rest are taken for bad segmentation
_CAUTION = 0.005  # the `facing` needed to go against odds of e to 1


def facing_right(images: Images, views: pd.Series | None) -> Array:
    facing, stride = poses(images)
    if views is None:
        return _vote(facing, stride, one_view=False)
    right = np.zeros(len(images), bool)
    for rows in views.groupby(views.fillna("")).indices.values():
        right[rows] = _vote(facing[rows], stride[rows], one_view=True)
    return right


def _vote(facing: Array, stride: Array, *, one_view: bool) -> Array:
    """A view that faces one way is turned whole or not at all; a mixed one, image by image."""
    side = stride > _SIDE
    left, right = (side & (facing < -_CLEAR)).sum(), (side & (facing > _CLEAR)).sum()
    mostly_side = left + right > len(facing) / 2
    one_way = min(left, right) <= _STRAYS * (left + right)
    if not mostly_side and (one_view or one_way):
        return np.zeros(len(facing), bool)
    turnable = one_view | (stride > _FRONTAL) if mostly_side else side
    if one_way:
        return turnable & (right > left)
    return turnable & (facing > _CAUTION * np.log(left / right))
