"""Video -> silhouettes -> aligned cycles -> gait energy images."""

from gaitray.gei.batch import prepare
from gaitray.gei.tables import Summary

__all__ = ["Summary", "prepare"]
