"""Methods that fill in the hidden part of a gait energy image."""

from gaitray.restorers.base import Restore, Restorer
from gaitray.restorers.best import Best
from gaitray.restorers.gan import Gan
from gaitray.restorers.inpaint import Inpaint
from gaitray.restorers.linear import Linear
from gaitray.restorers.mean import Mean
from gaitray.restorers.metrics import quality

RESTORERS: dict[str, type[Restorer]] = {
    "gan": Gan,
    "mean": Mean,
    "inpaint": Inpaint,
    "linear": Linear,
    "best": Best,
}

__all__ = ["RESTORERS", "Restore", "Restorer", "quality"]
