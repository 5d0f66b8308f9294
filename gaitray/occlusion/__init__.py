"""Masks that hide part of a gait energy image."""

from gaitray.occlusion.base import Occlusion, hide
from gaitray.occlusion.block import BLOCKS, Patch, Pole, sliding
from gaitray.occlusion.component import COMPONENTS
from gaitray.occlusion.drawn import Drawn
from gaitray.occlusion.irregular import Irregular

# The occlusion paper's eighteen.
FAMILIES: dict[str, dict[str, Occlusion]] = {"block": BLOCKS, "component": COMPONENTS}

# Those that take settings in a study file.
KINDS: dict[str, type[Occlusion]] = {kind.family: kind for kind in (Patch, Irregular, Pole, Drawn)}

__all__ = ["FAMILIES", "KINDS", "Occlusion", "hide", "sliding"]
