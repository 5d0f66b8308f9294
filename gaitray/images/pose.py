"""Which way a GEI faces, from anatomy alone: nothing is learned from the data."""

import numpy as np

from gaitray.arrays import Array, Images

# Bands of the body, as shares of its height from the top.
_HEAD, _SHOULDERS = (0.04, 0.13), (0.18, 0.28)
_KNEES, _CALVES, _TOES = (0.62, 0.72), (0.8, 0.9), (0.95, 1.0)
_SHINS = (0.85, 0.97)
_FEWEST_ROWS = 16
_PIXELS_AT_ONCE = 2**19


def facing(gei: Images) -> float:
    """Measure the way a GEI faces: about -0.05 if left, 0.05 if right, 0 if frontal or unclear.

    Knees and toes lie ahead of the calves, and the head ahead of the shoulders. The value is that
    lead as a share of the walker's height; mirroring the GEI negates it.
    """
    return float(poses(gei[None])[0, 0])


def poses(geis: Images) -> Array:
    """Measure [(facing, stride), image]. `stride` is the shins' spread, in the walker's heights."""
    step = max(_PIXELS_AT_ONCE // geis[0].size, 1)
    return np.hstack([_poses(geis[start : start + step]) for start in range(0, len(geis), step)])


def _poses(geis: Images) -> Array:
    body = geis * (geis > geis.max(axis=(1, 2), keepdims=True) // 16)  # less JPEG ringing
    columns = np.arange(geis.shape[2]) - (geis.shape[2] - 1) / 2
    powers = np.float32(columns[:, None] ** np.arange(3))
    moments = (body.astype(np.float32) @ powers).astype(float)  # [image, row, power]
    filled = moments[..., 0] > moments[..., 0].max(axis=1, keepdims=True) / 50
    top = filled.argmax(axis=1)
    height = geis.shape[1] - filled[:, ::-1].argmax(axis=1) - top
    depth = (np.arange(0.5, geis.shape[1]) - top[:, None]) / height[:, None]

    def measure(band: tuple[float, float]) -> tuple[Array, Array]:
        inside = ((band[0] <= depth) & (depth < band[1])).astype(float)
        mass, first, second = (inside[:, None] @ moments)[:, 0].T
        mass = np.where(mass > 0, mass, np.nan)
        return first / mass, np.sqrt((second / mass - (first / mass) ** 2).clip(min=0))

    head, shoulders, knees, calves, toes = (
        measure(band)[0] for band in (_HEAD, _SHOULDERS, _KNEES, _CALVES, _TOES)
    )
    lead = 0.4 * (np.nan_to_num(head - shoulders) + np.nan_to_num(knees + toes - 2 * calves))
    return np.stack([lead, np.nan_to_num(measure(_SHINS)[1])]) / height * (height >= _FEWEST_ROWS)
