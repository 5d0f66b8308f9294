"""Which ready-made GEIs to mirror, so that all side views face left."""

import numpy as np
import pandas as pd

from gaitray.arrays import Array, Images


def facing_right(images: Images, views: pd.Series | None) -> Array:
    return np.zeros(len(images), bool)
