"""The files under a folder, in the order that a person would number them."""

import os
import re
from pathlib import Path

from gaitray.errors import InputError
from gaitray.files import PRIVATE

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp")
VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".m4v", ".mpg", ".mpeg", ".webm", ".wmv", ".mts")
_NUMBER = re.compile(r"(\d+)")


def list_names(root: Path) -> list[str]:
    """List each file under `root` as `a/b.png` and each empty folder as `a/`, without clutter."""

    def visit(folder: Path, prefix: str, parents: frozenset[Path]) -> list[str]:
        real = folder.resolve()
        if real in parents or (prefix and (folder / PRIVATE).is_dir()):  # a loop, or our output
            return []
        try:
            entries = [entry for entry in os.scandir(folder) if not _is_clutter(entry.name)]
        except OSError as error:
            raise InputError(f"{folder}: cannot be opened ({error.strerror})") from None
        names = [] if entries or not prefix else [prefix]
        for entry in sorted(entries, key=_natural):
            if _is_folder(entry):
                names += visit(Path(entry), f"{prefix}{entry.name}/", parents | {real})
            else:
                names.append(prefix + entry.name)
        return names

    names = visit(root, "", frozenset())
    try:
        "\n".join(names).encode()
    except UnicodeEncodeError as error:  # an archive from another locale leaves such names
        name = names[error.object.count("\n", 0, error.start)]
        raise InputError(f"{root}: the name {name!a} is not UTF-8; rename it") from None
    return names


def _natural(entry: os.DirEntry[str]) -> tuple[list[str | int], str]:
    """Sort 2 before 10. With natsort's key, sorting costs a third as much as decoding."""
    parts = _NUMBER.split(entry.name)
    parts[1::2] = map(int, parts[1::2])
    return parts, entry.name


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in ("__macosx", "thumbs.db", "desktop.ini")


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
