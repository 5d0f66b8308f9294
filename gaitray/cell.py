"""The coordinates of a study's grid."""

from dataclasses import dataclass
from typing import NamedTuple

MISSED = "(unusable)"  # predicted for a walk that an occlusion leaves nothing of


class Cell(NamedTuple):
    """One point of the grid. Its fields are names: the study's record says what they stand for."""

    task: str
    backbone: str
    train_on: str = "clean"
    occlusion: str = "clean"
    mode: str = "none"
    method: str = "none"
    protocol: str = "subjects"
    subset: str = "all"


class Subset(NamedTuple):
    """The test samples that a cell counts: all, or a set of probes seen from one view."""

    probe: str = "all"
    view: str = ""

    @property
    def name(self) -> str:
        return "/".join(filter(None, self))


@dataclass(frozen=True)
class Protocol:
    """What results need to know of a cell's protocol."""

    rule: str  # the protocol that made its splits
    leaky: bool = False  # it puts a subject on both sides of a split, so nothing is tested
    fixed: bool = False  # every repeat trains and tests on the same subjects
    by_walk: bool = False  # its predictions are those of `rule`, averaged over each walk's frames
