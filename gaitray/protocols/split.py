"""What every protocol produces."""

from dataclasses import dataclass

from gaitray.arrays import Array
from gaitray.cell import Subset


@dataclass(frozen=True, eq=False)
class Split:
    """One fold of one repeat. Rows are positions in the data set, ascending."""

    protocol: str
    repeat: int
    fold: int
    train: Array
    test: Array
    subsets: dict[Subset, Array]  # the test rows that each subset's cells count
    gallery: Array | None = None  # who is enrolled, when they are not the people trained on
    enrolled: str = ""  # the name of the gallery's set of walks
    held_out: str = "subject"  # what a search holds out, as the split does: subjects or sequences
