"""GEIs in memory, with what is known of each."""

from dataclasses import dataclass

import pandas as pd

from gaitray.arrays import Images


@dataclass(frozen=True)
class Dataset:
    images: Images  # [sample, size, size], side views facing left
    # A row an image, sorted by `sample`, all text. `sample` is unique and independent of where
    # the data lies; `digest` hashes the image's pixels; `subject`; then the attributes, with
    # NA where a label is missing.
    table: pd.DataFrame
    left_out: pd.DataFrame  # item, reason
    generated: bool = False
