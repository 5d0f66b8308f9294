"""Finding, reading and sizing grey images and walks, and telling which way a GEI faces."""

from gaitray.images.finding import IMAGE_SUFFIXES, VIDEO_SUFFIXES, list_names
from gaitray.images.pixels import (
    MAX_PIXELS,
    UnreadableImageError,
    digest,
    read_grey,
    resize,
    to_grey,
    write_png,
)
from gaitray.images.polarity import Background, find_background, read_walker
from gaitray.images.pose import facing, poses
from gaitray.images.walks import Walk

__all__ = [
    "IMAGE_SUFFIXES",
    "MAX_PIXELS",
    "VIDEO_SUFFIXES",
    "Background",
    "UnreadableImageError",
    "Walk",
    "digest",
    "facing",
    "find_background",
    "list_names",
    "poses",
    "read_grey",
    "read_walker",
    "resize",
    "to_grey",
    "write_png",
]
