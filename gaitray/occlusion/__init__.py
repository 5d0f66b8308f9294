"""Masks that hide part of a gait energy image, or of a walk's frames."""

from gaitray.occlusion.base import Occlusion, hide
from gaitray.occlusion.block import BLOCKS, Patch, Pole, sliding
from gaitray.occlusion.component import COMPONENTS
from gaitray.occlusion.drawn import Drawn
from gaitray.occlusion.frames import FrameOcclusion
from gaitray.occlusion.irregular import Irregular
from gaitray.occlusion.obstacles import Fence, Wall
from gaitray.occlusion.tracker_faults import Crop, Crowd, Gaps

# The occlusion paper's eighteen.
FAMILIES: dict[str, dict[str, Occlusion]] = {"block": BLOCKS, "component": COMPONENTS}

# Those that take settings in a study file.
KINDS: dict[str, type[Occlusion]] = {
    kind.family: kind for kind in (Patch, Irregular, Pole, Drawn, Fence, Wall, Crowd, Crop, Gaps)
}

__all__ = ["FAMILIES", "KINDS", "FrameOcclusion", "Occlusion", "hide", "sliding"]
