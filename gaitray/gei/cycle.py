"""The gait cycle of aligned frames, and the weights that make its phases count alike."""

from typing import Literal

import numpy as np

from gaitray.arrays import Array, Images
from gaitray.images.walks import even_weights

Course = Literal["across", "along", "on the spot"]  # of the walker, relative to the view

MIN_STEP = 3  # frames
# How far the legs' width is typically from its mean, in body heights:
STANDING = 0.01  # below this, the legs do not stride across the view
STRIDING = 0.04  # above this, they clearly do


def find_cycle(times: Array, frames: Images, course: Course) -> float | None:
    """Count the frames in two steps; None if the legs show no rhythm. `times` may have gaps."""
    width = _leg_width(frames)
    swing = np.sort(np.abs(_detrend(times, width)), axis=None)[len(width) // 2]
    if course == "across" and swing <= STANDING:
        return None
    if course == "along" or (course == "on the spot" and swing <= STRIDING):
        return _cycle_by_pose(times, frames)
    cycle = _two_steps(_change_by_lag(times, width))
    # Nearly from ahead or behind, the legs part only once a cycle, and hardly past the shoulders.
    if cycle and _is_nearly_frontal(frames, width):
        by_pose = _cycle_by_pose(times, frames)
        if by_pose and abs(by_pose / cycle - 0.5) < 0.08:
            return by_pose
    return cycle


def _is_nearly_frontal(frames: Images, leg_width: Array) -> bool:
    size = frames.shape[1]
    shoulders = (frames[:, round(0.2 * size) : round(0.35 * size)].max(axis=1) > 127).mean()
    return bool(np.sort(leg_width, axis=None)[len(frames) * 9 // 10] < 1.25 * shoulders)


def _cycle_by_pose(times: Array, frames: Images) -> float | None:
    """Find when a pose comes back, which from the front takes both steps."""
    size = frames.shape[1]
    legs = frames[:, size // 2 :: max(size // 32, 1), :: max(size // 64, 1)]
    poses = _detrend(times, legs.reshape(len(frames), -1) / np.float32(255))
    return _first_dip(_change_by_lag(times, poses), depth=0.6)


def _two_steps(change: Array) -> float | None:
    step = _first_dip(change, depth=0.3)
    if step is None:
        return None
    # The dip at a whole cycle is unaffected by a limp or an oblique view, if there is room for it.
    low, high = round(1.7 * step), round(2.3 * step) + 1
    if high < len(change):
        lag = low + int(change[low:high].argmin())
        if low < lag < high - 1:
            return _refine(change, lag)
    return 2 * step


def _leg_width(frames: Images) -> Array:
    """Measure [frame, 1] between knee and ankle: clear of hands, and of shadows on the ground."""
    size = frames.shape[1]
    covered = frames[:, round(0.7 * size) : round(0.93 * size)].max(axis=1) > 127
    margins = covered.argmax(axis=1) + covered[:, ::-1].argmax(axis=1)
    return ((1 - margins / size) * covered.any(axis=1))[:, None]


def _detrend(times: Array, features: Array) -> Array:
    """Remove the straight line through time that a changing viewpoint adds."""
    time = (times - times.mean()).astype(features.dtype)
    return features - features.mean(axis=0) - np.outer(time, time @ features / (time @ time))


def _change_by_lag(times: Array, features: Array) -> Array:
    """Measure the mean squared difference between frames 0, 1, 2, ... apart."""
    products = features @ features.T
    squares = products.diagonal()
    distances = squares[:, None] + squares - 2 * products
    lags = np.abs(times[:, None] - times).ravel()
    pairs = np.bincount(lags)
    known = np.flatnonzero(pairs >= 8)  # each pair is counted twice
    means = np.bincount(lags, distances.ravel())[known] / pairs[known]
    return np.interp(np.arange(known[-1] + 1), known, means)


def _first_dip(change: Array, depth: float) -> float | None:
    """Find the first lag at which the pose clearly comes back.

    That takes `depth` times the fall of the deepest dip up to a little past twice the lag.
    """
    peak = np.maximum.accumulate(change)
    fall = peak - change
    for lag in range(MIN_STEP, len(change) - 1):
        if (
            fall[lag] > 0.15 * peak[lag]
            and peak[lag] > 1.5 * change[1]  # movement is smooth; flicker is not
            and change[lag] == change[lag - lag // 3 : lag + lag // 3 + 1].min()
            and fall[lag] >= depth * fall[: round(2.3 * lag)].max()
        ):
            return _refine(change, lag)
    return None


def _refine(change: Array, lag: int) -> float:
    before, at, after = change[lag - 1 : lag + 2]
    return float(lag + (before - after) / (2 * (before - 2 * at + after) + 1e-12))


def phase_weights(times: Array, cycle: float) -> Array | None:
    """Give each frame its share of the GEI; None unless the frames show a whole cycle."""
    span, phases = times[-1] - times[0] + 1, np.sort(times / cycle % 1)
    if span + 0.5 < cycle or np.diff(phases, append=phases[0] + 1).max() > 1 / 3:
        return None
    if span == len(times) and span >= 2 * cycle:  # nearly even already, and with the least noise
        return even_weights(len(times))
    apart = (times[:, None] - times).astype(np.float32) * np.float32(2 * np.pi / cycle)
    weights = 1 / np.exp(12 * (np.cos(apart) - 1)).sum(axis=1)
    return weights / weights.sum()
