"""An articulated walker, seen from the side and facing left.

Points are complex numbers, in about one body height: real is backwards and imaginary is down.
Multiplying by exp(i * angle) swings a hanging limb forwards.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.images import Walk

# Degrees through one cycle, from a heel strike to the next of the same foot.
_PHASES = np.linspace(0, 1, 11)
_THIGH = np.radians([23, 20, 11, 0, -11, -20, -13, 6, 21, 25, 23])
_KNEE = np.radians([4, 16, 14, 8, 7, 15, 39, 60, 47, 14, 4])
_FOOT = np.radians([20, 2, 0, 0, -5, -20, -62, -55, -22, 8, 20])

_CIRCLE = np.exp(2j * np.pi * np.arange(12) / 12)
_FRAMES = 25  # a cycle; odd, so that the second step does not repeat the first one's poses
_MARGIN = 8, 13  # frames before that cycle, and after it: from the first to below the second
MEAN_FRAMES = _FRAMES + sum(_MARGIN) - 1
_SUBPIXEL = 4  # bits
_AHEAD = 0.009  # head and arms put the upper body's centre this far in front of the trunk's
_RAGGED = 0.005  # body heights by which segmentation misses the outline in a frame


@dataclass(frozen=True, kw_only=True)
class Body:
    """A build and a gait; by default an average adult's. Lengths are in body heights."""

    legs: float = 0.52  # hip to sole
    chest: float = 0.073  # half the trunk's depth there
    belly: float = 0.078
    hips: float = 0.078
    limbs: float = 1.0  # thickness
    hunch: float = 0.0  # how far the upper back bulges
    lean: float = 0.02  # radians forwards
    head_height: float = 0.132
    head_depth: float = 0.105
    head_forward: float = 0.012
    hair: float = 0.0  # how far it stands out behind the head
    stride: float = 1.0
    knee_lift: float = 1.0
    arm_swing: float = 0.3  # radians either way
    elbow: float = 0.3  # radians of bend


def silhouette(body: Body, phase: float, size: int = 64) -> Images:
    """Draw one frame, 0 or 255, at full height. A cycle (two steps) takes `phase` from 0 to 1."""
    return _fill(_outlines(body, np.array([phase])), size)[0] * np.uint8(255)


def energy_image(body: Body, size: int, rng: np.random.Generator) -> Images:
    """Draw the mean silhouette of one walk, with the ragged edges that segmentation leaves."""
    phases = (np.arange(_FRAMES) + rng.random()) / _FRAMES
    return _softened(_ragged(body, phases, size, rng).sum(axis=0, dtype=np.uint8), _FRAMES, size)


def energy_image_and_walk(
    body: Body, size: int, rng: np.random.Generator, margins: np.random.Generator
) -> tuple[Images, Walk]:
    """Draw what `energy_image` would, and a walk that has that GEI's cycle in its middle.

    The frames before and after it take their random numbers from `margins` alone.
    """
    start, (before, after) = rng.random(), margins.integers(*_MARGIN, 2)
    times = np.arange(before + _FRAMES + after)
    phases, inside = (times - before + start) / _FRAMES, (times - before) // _FRAMES == 0
    cycle = _ragged(body, phases[inside], size, rng)
    others = _ragged(body, phases[~inside], size, margins)
    frames = [_softened(frame, 1, size) for frame in (*others[:before], *cycle, *others[before:])]
    walk = Walk(np.array(frames), times, inside / np.float32(_FRAMES), _FRAMES)
    return _softened(cycle.sum(axis=0, dtype=np.uint8), _FRAMES, size), walk


def _ragged(body: Body, phases: Array, size: int, rng: np.random.Generator) -> Images:
    outlines = [
        part + _RAGGED * rng.standard_normal(part.shape) for part in _outlines(body, phases)
    ]
    return _fill(outlines, size if size > 128 else 2 * size)


def _softened(counts: Images, full: int, size: int) -> Images:
    mean = cv2.resize(counts * np.float32(255 / full), (size, size), None, 0, 0, cv2.INTER_AREA)
    return cv2.GaussianBlur(mean, (0, 0), size / 140).round().astype(np.uint8)


def _outlines(body: Body, phases: Array) -> list[Array]:
    """Build polygons, each [frame, point]. Every frame spans 0 to 1, centred on the trunk."""
    sides = (phases + np.array([[0], [0.5]]))[..., None] % 1  # [side, frame, 1]
    back = 0.84 - body.legs  # hip to the base of the neck
    tilt = np.exp(-1j * body.lean)
    neck = -1j * back * tilt
    legs = _legs(body, sides)
    arms = _arms(body, sides) + neck + 0.012 + 0.055j
    trunk = _trunk(body, back) * tilt

    # As for real GEIs, but never from the head's shape, which may then change on its own.
    origin = trunk.real.mean() - _AHEAD + 1j * (neck.imag - 0.16)
    height = legs.imag.max(axis=(0, 2))[:, None] - origin.imag
    parts = [*legs, *arms, trunk, *(part + neck for part in _head(body))]
    return [(part - origin) / height + 0.5 for part in parts]


def _legs(body: Body, phases: Array) -> Array:
    hip_angle = body.stride * np.interp(phases, _PHASES, _THIGH)
    bend = body.knee_lift * np.interp(phases, _PHASES, _KNEE)
    thigh, joint, shank = (np.exp(1j * (hip_angle - share * bend)) for share in (0, 0.5, 1))
    foot = np.exp(1j * body.stride * np.interp(phases, _PHASES, _FOOT))
    bone, thick = (body.legs - 0.04) / 2, body.limbs
    knee = 1j * bone * thigh
    ankle = knee + 1j * bone * shank
    front_to_back = [
        thigh * np.array([-0.058 * thick, -0.053 * thick + 0.45j * bone]),
        knee - 0.04 * thick * joint,
        ankle + shank * (-0.031 * thick - 0.025j),
        ankle + foot * np.array([-0.1 + 0.018j, -0.105 + 0.04j, 0.036 + 0.04j]),
        ankle + shank * np.array([0.032 * thick - 0.01j, 0.044 * thick - 0.65j * bone]),
        knee + 0.04 * thick * joint,
        thigh * np.array([0.052 * thick + 0.45j * bone, 0.058 * thick]),
    ]
    return np.concatenate(front_to_back, axis=-1)


def _arms(body: Body, phases: Array) -> Array:
    # Against the leg of the same side, and one arm further than the other.
    swing = -np.cos(2 * np.pi * phases) * body.arm_swing * np.array([[[1.0]], [[0.55]]])
    bend = body.elbow + 0.7 * swing
    upper, joint, fore = (np.exp(1j * (swing - 0.07 + share * bend)) for share in (0, 0.5, 1))
    elbow, thick = 0.165j * upper, 0.029 * body.limbs
    hand = np.array([-0.018 + 0.14j, -0.02 + 0.19j, 0.225j, 0.02 + 0.19j, 0.018 + 0.14j])
    front_to_back = [
        -thick * upper,
        elbow - thick * joint,
        elbow + hand * fore,
        elbow + thick * joint,
        thick * upper,
    ]
    return np.concatenate(front_to_back, axis=-1)


def _trunk(body: Body, back: float) -> Array:
    """Outline the upright trunk, from the hip joint."""
    chest, belly, hips, hunch = body.chest, body.belly, body.hips, body.hunch
    levels = -1j * back * np.array([-0.17, 0.05, 0.33, 0.66, 0.86, 1.0])
    front = [-0.05, -(belly + 0.064) / 2, -belly, -chest + 0.004, -0.6 * chest, -0.028]
    rear = [0.05, hips, 0.074 + hunch / 3, chest + 0.006 + hunch, chest + hunch, 0.046 + hunch / 2]
    return np.concatenate([levels + front, (levels + rear)[::-1]])


def _head(body: Body) -> list[Array]:
    """Outline neck, skull and hair, from the base of the neck. The crown stays where it is."""
    across, up = body.head_depth / 2, body.head_height / 2
    centre = -body.head_forward + 1j * (up - 0.16)
    collar = np.array([0.038 - 0.022j, 0.046 + 0.01j, -0.028 + 0.01j, -0.032 - 0.022j])
    neck = np.append(collar, [centre - 0.03, centre + 0.04])
    skull = centre + across * _CIRCLE.real + 1j * up * _CIRCLE.imag
    hair = centre + (across + body.hair) / 2 * (1 + _CIRCLE.real) + 0.8j * up * _CIRCLE.imag
    return [neck, skull, hair]


def _fill(outlines: list[Array], size: int) -> Images:
    """Draw [frame, size, size], 0 or 1."""
    corners = [
        ((part[..., None].view(float) * size - 0.5) * 2**_SUBPIXEL).astype(np.int32)
        for part in outlines
    ]
    frames = np.zeros((len(corners[0]), size, size), np.uint8)
    for frame, *polygons in zip(frames, *corners, strict=True):
        for polygon in polygons:  # one by one, or their overlaps would cancel
            cv2.fillPoly(frame, [polygon], (1,), cv2.LINE_8, _SUBPIXEL)
    return frames
