"""GEIs that look like no other subject's, which usually means bad segmentation."""

import numpy as np
import pandas as pd

from gaitray.arrays import Array
from gaitray.data.dataset import Dataset
from gaitray.images import resize

OUTLYING = 2.0
_SIZE = 16
_REFERENCES = 256  # so that the cost grows with the samples, not with their square
_FEWEST_SUBJECTS = 5
_ROWS_AT_ONCE = 4096


def outlier_scores(dataset: Dataset) -> Array:
    """Measure each GEI's distance from other subjects' of its view; 1 is the view's median."""
    table = dataset.table
    subjects = pd.factorize(table["subject"])[0]
    views = table["view"].fillna("") if "view" in table else np.zeros(len(table))
    pixels = resize(dataset.images, _SIZE).reshape(len(table), -1)
    result = np.ones(len(table))
    for rows in table.groupby(views).indices.values():
        if len(np.unique(subjects[rows])) >= _FEWEST_SUBJECTS:
            distance = _distance_to_others(pixels[rows], subjects[rows])
            result[rows] = distance / max(np.median(distance), 1)
    return result


def _distance_to_others(pixels: Array, subjects: Array) -> Array:
    """Measure to the nearest twentieth, so that a bag or a child is judged against its like."""
    chosen = np.random.default_rng(0).permutation(len(pixels))[:_REFERENCES]
    references, rank = pixels[chosen].astype(np.float32), len(chosen) // 20
    distances = []
    for start in range(0, len(pixels), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        block = pixels[rows].astype(np.float32)
        squared = (block**2).sum(1)[:, None] + (references**2).sum(1) - 2 * block @ references.T
        squared[subjects[rows, None] == subjects[chosen]] = np.inf
        distances.append(np.sqrt(np.partition(squared, rank)[:, rank].clip(min=0)))
    return np.concatenate(distances)
