"""GEIs in memory, with what is known of each."""

from dataclasses import dataclass

import pandas as pd

from gaitray.arrays import Images
from gaitray.errors import InputError
from gaitray.images import Walk

Omission = tuple[str, str]  # a row of `left_out`
MAX_BYTES = 16 * 10**9


@dataclass(frozen=True)
class Dataset:
    images: Images  # [sample, size, size], side views facing left
    # A row an image, sorted by subject and sample, all text. `sample` is unique and independent
    # of where the data lies; `digest` hashes the image's pixels; `subject`; then the attributes,
    # with NA where a label is missing.
    table: pd.DataFrame
    left_out: pd.DataFrame  # item, reason
    generated: bool = False
    turned: tuple[str, ...] = ()  # samples that were mirrored to face left
    unlabelled: tuple[str, ...] = ()  # subjects that the label table lacks
    unused_labels: tuple[str, ...] = ()  # subjects of the label table that have no image
    filtered_out: int = 0  # samples that `where` did not ask for
    inverted: tuple[str, ...] = ()  # samples that showed a black walker on white
    walks: tuple[Walk, ...] = ()  # each sample's frames, if they were asked for

    @property
    def attributes(self) -> list[str]:
        return [name for name in self.table if name not in ("sample", "digest", "subject")]


def refuse_too_many(source: str, count: int, size: int, cure: str) -> None:
    """Raise if so many images of this size would not fit the limit."""
    if count * size**2 > MAX_BYTES:
        raise InputError(
            f"{source}: {count:,} images of {size}x{size} are past the limit of "
            f"{MAX_BYTES // 10**9} GB. Lower `size`, or {cure}."
        )
