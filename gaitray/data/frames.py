"""Noticing single silhouettes where GEIs are wanted."""

import re
from pathlib import Path

import cv2
import numpy as np

from gaitray.arrays import Images
from gaitray.errors import InputError
from gaitray.images import UnreadableImageError, find_background, read_walker

_CASIA_FRAME = re.compile(r"-((nm|bg|cl)-\d\d-\d{3}|\d\d_\d)-\d{3}\.\w+$")
_LOOKED_AT = 15


def refuse_frames(source: Path, names: list[str]) -> None:
    """Raise if most of a few images of this folder or manifest are frames, by name or by look."""
    root = source if source.is_dir() else source.parent
    votes = []
    looked_at = names[:: -(-len(names) // _LOOKED_AT)]
    background = find_background(root / name for name in looked_at)
    for name in looked_at:
        try:
            image, _ = read_walker(root / name, background)
        except UnreadableImageError:
            continue  # listed when all are decoded
        if image.min() < image.max():
            votes.append(bool(_CASIA_FRAME.search(name)) or _is_sharp(image))
    if sum(votes) > len(votes) / 2:
        cure = (
            f'Make GEIs from them with: gaitray prepare "{source}" OUT'
            if source == root
            else "Make GEIs with `gaitray prepare FOLDER OUT`, or add a `frame` column to use them."
        )
        raise InputError(
            f"{source}: found {len(names):,} single silhouette frames, such as {names[0]}, where "
            f"GEIs are wanted. {cure}"
        )


def _is_sharp(image: Images) -> bool:
    """Tell a frame, with a thin rim of half-tone at most, from a GEI, which has patches of it."""
    body = image > image.max() // 4
    half_tones = (body & (image < image.max() * 0.75)).astype(np.uint8)
    patches = cv2.erode(half_tones, np.ones((2, 2), np.uint8))
    return bool(half_tones.sum() < 0.15 * body.sum() and patches.sum() < 0.006 * body.sum())
