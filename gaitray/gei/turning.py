"""Turning alike the walks of one camera whose motion gave no direction. No label is used."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np

from gaitray.data.orientation import camera_faces_right
from gaitray.gei import state
from gaitray.gei.passes import direction_by_shape
from gaitray.gei.tables import remove_tables
from gaitray.gei.walk import Row
from gaitray.images import read_grey, write_png
from gaitray.images.walk_files import read_walk, write_walk


def turn_alike(out: Path, records: state.Records, current: Collection[str], size: int) -> None:
    """Mirror GEIs and kept frames as their camera's walks vote, which any run would repeat.

    Only the records in `current` change. The others vote, and set the way for those like them.
    """
    cameras: dict[str, list[tuple[str, Row]]] = defaultdict(list)
    for key, record in records.items():
        for gei in record.geis:
            if gei["path"] in record.by_shape and (out / str(gei["path"])).exists():
                cameras[str(gei.get("view", ""))].append((key, gei))
    for view, walks in cameras.items():
        walks.sort(key=lambda walk: str(walk[1]["path"]))
        fixed = np.array([key not in current for key, _ in walks])
        turned = np.array([gei["direction"] == "right" for _, gei in walks])
        filmed = np.empty((len(walks), size, size), np.uint8)
        for index, (_, gei) in enumerate(walks):
            image = cv2.resize(read_grey(out / str(gei["path"])), (size, size))
            filmed[index] = image[:, ::-1] if turned[index] else image
        votes = camera_faces_right(filmed, named=bool(view))
        wanted = votes.copy()
        for vote in False, True:
            if (earlier := turned[fixed & (votes == vote)]).size:
                wanted[votes == vote] = earlier.mean() > 0.5
        for index in np.flatnonzero((wanted != turned) & ~fixed).tolist():
            key, gei = walks[index]
            direction = direction_by_shape(filmed[index]).replace("right", "unclear")
            _mirror(out, key, records, gei, "right" if wanted[index] else direction)


def _mirror(out: Path, key: str, records: state.Records, gei: Row, direction: str) -> None:
    remove_tables(out)
    state.forget(out, key)  # so that a walk which is interrupted half turned is made again
    image, *kept = (out / name for name in records[key].images(records[key].geis.index(gei)))
    write_png(image, read_grey(image)[:, ::-1])
    for file in kept:
        walk, numbers = read_walk(file)
        write_walk(file, walk.mirrored(), numbers)
    gei["direction"] = direction
    state.save(out, key, records[key])
