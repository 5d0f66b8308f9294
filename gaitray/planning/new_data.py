"""GEIs to predict, read as the study's were."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from gaitray import data
from gaitray.cell import Cell
from gaitray.errors import InputError
from gaitray.images import IMAGE_SUFFIXES, digest
from gaitray.spec.study import Study


@dataclass(frozen=True)
class NewData:
    """The arguments of `gaitray.predict` that describe the new GEIs."""

    path: Path
    labels: Path | None
    pattern: str | None
    occlude: bool


def load_new(new: NewData, study: Study, cell: Cell, occluded: bool) -> data.Dataset:
    """Loads whatever a study reads, or loose images."""
    path, labels, like = new.path, new.labels, study.file.data
    frames = _needs_frames(study, cell, occluded)
    load = partial(
        data.load, labels=labels, size=like.size, age_groups=like.age_groups, frames=frames
    )
    try:
        dataset = load(path, pattern=new.pattern)
    except InputError:
        if new.pattern or (labels and path.is_dir()) or not (loose := _loose_images(path)):
            raise
        # Nothing is trained on these, so it does no harm to take each for a person of its own.
        with tempfile.TemporaryDirectory() as scratch:
            manifest = Path(scratch, "images.csv")
            rows = {"path": [file.absolute() for file in loose], "subject": [f.stem for f in loose]}
            pd.DataFrame(rows).to_csv(manifest, index=False)
            try:
                dataset = load(manifest)
            except InputError as error:
                raise InputError(str(error).replace(str(manifest), str(path))) from None
    return _unturned(dataset) if occluded else dataset


def _needs_frames(study: Study, cell: Cell, occluded: bool) -> bool:
    backbone, occlusion = study.backbones[cell.backbone].model, study.occlusions.get(cell.occlusion)
    restorer = study.restorers[cell.method].model if cell.mode != "none" else None
    reads = any(part and part.reads_frames for part in (backbone, occlusion, restorer))
    if reads and occluded and restorer:
        raise InputError(
            f"Restoring frames needs each frame's mask, which walks that came with "
            f"{cell.occlusion} hidden lack. Give clean walks with --occlude, or say mode=none."
        )
    return backbone.reads_frames if occluded else reads


def _loose_images(path: Path) -> list[Path]:
    files = [file for file in path.glob("*") if not file.name.startswith(".")] or [path]
    plain = all(file.is_file() and file.name != "manifest.csv" for file in files)
    return files if plain and any(f.suffix.lower() in IMAGE_SUFFIXES for f in files) else []


def _unturned(dataset: data.Dataset) -> data.Dataset:
    """Undoes any mirroring: an occlusion can hide what shows the way a walker faces."""
    images, turned = dataset.images.copy(), dataset.table["sample"].isin(dataset.turned).to_numpy()
    images[turned] = images[turned, :, ::-1]
    table = dataset.table.assign(digest=[digest(image) for image in images])
    return replace(dataset, images=images, table=table, turned=())
