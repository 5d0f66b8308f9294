"""Data sets: GEIs on disk, their labels, and the checks made before a study."""

from gaitray.data.dataset import Dataset
from gaitray.data.filters import select
from gaitray.data.loading import load
from gaitray.data.spelling import column_name

__all__ = ["Dataset", "column_name", "load", "select"]
