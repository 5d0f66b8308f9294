"""The arrays that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Images = NDArray[np.uint8]  # [image, height, width], or [height, width] for one
Masks = NDArray[np.bool_]  # shaped as the images; True where hidden
Weights = dict[str, Array]
