"""One picture of a data set, to catch by eye what no count shows."""

from pathlib import Path

import cv2
import numpy as np

from gaitray.arrays import Array, Images
from gaitray.data.dataset import Dataset
from gaitray.data.outliers import OUTLYING, outlier_scores
from gaitray.images import resize, write_png

_COLUMNS, _MOST_TILES, _MOST_OUTLIERS = 16, 256, 64
_TILE, _CAPTION, _LETTERS = 96, 16, 16
_RED, _GREY = (0, 0, 255), (190, 190, 190)  # blue, green, red


def contact_sheet(dataset: Dataset, path: Path) -> None:
    """Write a PNG of the worst outliers, framed in red, then an even spread of the other GEIs.

    It shows individuals, so it belongs with the examples and never in a report.
    """
    scores = outlier_scores(dataset)
    outliers = np.argsort(-scores, kind="stable")[: min((scores > OUTLYING).sum(), _MOST_OUTLIERS)]
    others = np.flatnonzero(scores <= OUTLYING)
    spread = np.linspace(0, len(others) - 1, min(len(others), _MOST_TILES - len(outliers)))
    shown = np.concatenate([outliers, others[spread.round().astype(int)]])
    names = dataset.table[["subject", "sample"]].iloc[shown].to_numpy()
    tiles = [
        _tile(image, _caption(*name), outlying=outlying)
        for image, name, outlying in zip(
            resize(dataset.images[shown], _TILE), names, scores[shown] > OUTLYING, strict=True
        )
    ]
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
    rows = [np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)]
    write_png(path, np.vstack(rows))


def _caption(subject: str, sample: str) -> str:
    end = sample[-_LETTERS:]
    return end if subject in end else f"{subject[:8]} {end[len(subject[:8]) + 1 - _LETTERS :]}"


def _tile(image: Images, name: str, *, outlying: bool) -> Array:
    tile = cv2.cvtColor(np.pad(image, ((0, _CAPTION), (0, 0))), cv2.COLOR_GRAY2BGR)
    colour = _RED if outlying else _GREY
    cv2.putText(tile, name, (3, _TILE + 11), cv2.FONT_HERSHEY_SIMPLEX, 0.35, colour)
    if outlying:
        cv2.rectangle(tile, (0, 0), (_TILE - 1, _TILE + _CAPTION - 1), _RED)
    return tile
