"""Methods that fill in the hidden part of a gait energy image."""

from gaitray.restorers.base import Restore, Restorer, StorableRestorer, is_storable
from gaitray.restorers.best import Best
from gaitray.restorers.frames import FrameRestorer
from gaitray.restorers.gan import Gan
from gaitray.restorers.inpaint import Inpaint
from gaitray.restorers.linear import Linear
from gaitray.restorers.mean import Mean
from gaitray.restorers.metrics import quality
from gaitray.restorers.temporal import Temporal

RESTORERS: dict[str, type[Restorer]] = {
    "gan": Gan,
    "mean": Mean,
    "inpaint": Inpaint,
    "linear": Linear,
    "best": Best,
    "temporal": Temporal,
}

__all__ = ["RESTORERS", "FrameRestorer", "Restore", "Restorer", "StorableRestorer"]
__all__ += ["is_storable", "quality"]
