"""Which ready-made GEIs to mirror, so that each view faces one way: left. No label is used."""

import cv2
import numpy as np
import pandas as pd

from gaitray.arrays import Array, Images
from gaitray.images import poses, resize

# Strides. In oblique views, between the two, perspective hides which way the toes point.
_FRONTAL, _SIDE = 0.06, 0.105
_CLEAR = 0.02  # a `facing` that counts as a vote
_ALIKE = 0.6  # a `_slant` that does
_STRAYS = 1 / 500  # so few votes against the rest are taken for bad segmentation
_CAUTION = 0.005  # the `facing` needed to go against odds of e to 1
_FEWEST_OBLIQUES = 10  # any two or three share a slant


def facing_right(images: Images, views: pd.Series | None) -> Array:
    facing, stride = poses(images)
    right = np.zeros(len(images), bool)
    one_view = views is not None
    groups = pd.Series("", range(len(images))) if views is None else views.fillna("")
    for rows in groups.groupby(groups).indices.values():
        if len(rows) >= _FEWEST_OBLIQUES and _is_oblique(stride[rows], one_view=one_view):
            right[rows] = _vote_oblique(facing[rows], _slant(images[rows]))
        else:
            right[rows] = _vote(facing[rows], stride[rows], one_view=one_view)
    return right


def camera_faces_right(geis: Images, *, named: bool) -> Array:
    """Tell which GEIs of one camera face right, however few. Unless `named`, it may be several."""
    facing, stride = poses(geis)
    if (np.abs(facing) > _CLEAR).all():
        return facing > 0
    if _is_oblique(stride, one_view=named):
        return _vote_oblique(facing, _slant(geis))
    return _vote(facing, stride, one_view=named)


def _is_oblique(stride: Array, *, one_view: bool) -> bool:
    frontal, side = (stride < _FRONTAL).mean(), (stride > _SIDE).mean()
    return bool(frontal < 0.1 and side < (0.5 if one_view else 0.1))


def _vote(facing: Array, stride: Array, *, one_view: bool) -> Array:
    """Turn a view that faces one way whole or not at all, and a mixed one image by image."""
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


def _vote_oblique(facing: Array, slant: Array) -> Array:
    """Part the two ways by slant. Anatomy says which is left; if it cannot, the commoner is."""
    lead = (facing * np.sign(slant)).mean()
    slant = slant * np.sign(lead if abs(lead) > _CLEAR else -slant.sum())
    left, right = slant < -_ALIKE, slant > _ALIKE
    if (left | right).mean() < 0.75:
        return np.zeros(len(slant), bool)
    if min(left.mean(), right.mean()) <= _STRAYS:
        return np.full(len(slant), right.sum() > left.sum())
    # Views from ahead and from behind slant oppositely too, but are not mirror images.
    mirror_images = abs(facing[left].mean() + facing[right].mean()) < _CLEAR
    return mirror_images & (slant > 0)


def _slant(geis: Images) -> Array:
    """Measure, from -1 to 1, how far each GEI's legs are lopsided as most are, or mirrored."""
    legs = np.empty((len(geis), 6, 16), np.float32)
    for index, gei in enumerate(resize(geis, 64)):
        upper = cv2.moments(gei[:32])
        axis = upper["m10"] / max(upper["m00"], 1)
        centred = cv2.getRectSubPix(gei[40:], (64, 24), (axis, 11.5), patchType=cv2.CV_32F)
        legs[index] = cv2.resize(centred, (16, 6), interpolation=cv2.INTER_AREA)
    lopsided = (legs - legs[..., ::-1]).reshape(len(geis), -1)
    lopsided /= np.linalg.norm(lopsided, axis=1, keepdims=True).clip(min=1)
    return lopsided @ np.linalg.eigh(lopsided.T @ lopsided)[1][:, -1]
