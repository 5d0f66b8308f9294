"""Sheets of clean, occluded and restored test images. They show people, so they stay in OUT."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from gaitray.arrays import Images
from gaitray.files import atomic, file_stem, renew, write_text
from gaitray.images import resize
from gaitray.jobs.base import Rows
from gaitray.jobs.samples import Samples
from gaitray.keys import digest
from gaitray.planning.plan import Plan
from gaitray.results.progress import Progress

SHOWN, SIDE, CAPTION = 6, 128, 130


def write_examples(plan: Plan, progress: Progress, folder: Path) -> None:
    """Draws a sheet for each occlusion, unless the sheets there are up to date."""
    dataset, split = plan.cohort.dataset, plan.cohort.splits.splits[0]
    files = {name: f"{file_stem(name)}.png" for name in plan.study.occlusions}
    restored: dict[str, dict[str, tuple[str, int]]] = {name: {} for name in files}
    for (name, mode, method, protocol), [(key, number), *_] in plan.qualities.items():
        if mode != "none" and protocol == split.protocol and key in progress.stored:
            restored[name][f"{mode} {method}"] = key, number
    tested = plan.cohort.rows(split.test)
    stamp = digest([tested, plan.study.occlusions, restored, *filter(None, [tested.frames])])
    drawn = folder / ".drawn"
    whole = all((folder / file).exists() for file in (drawn.name, *files.values()))
    if whole and drawn.read_text() == stamp:
        return
    drawn.unlink(missing_ok=True)
    renew(folder, files.values())
    shown = np.unique(np.linspace(0, len(split.test) - 1, SHOWN).astype(int))
    samples, some = Samples(dataset.images, dataset.walks), plan.cohort.rows(split.test[shown])
    for name, occlusion in plan.study.occlusions.items():
        rows = {"clean": samples.images(some), "occluded": samples.images(some, occlusion)}
        for caption, (key, number) in restored[name].items():
            rows[caption] = progress.store.load(key, f"{number}/images").arrays[""][shown]
        if occlusion.reads_frames:
            rows |= _frames(plan, samples, some, name)
        with atomic(folder / files[name]) as scratch:
            _sheet(rows, "\n(generated)" * dataset.generated).save(scratch, compress_level=1)
    write_text(drawn, stamp)


def _frames(plan: Plan, samples: Samples, some: Rows, name: str) -> dict[str, Images]:
    """Returns frames of the first walk shown: clean, occluded, and from each restorer of frames."""
    row, occlusion = some.index[0], plan.study.occlusions[name]
    rows = {"clean frames": samples.frames(row)}
    rows["occluded frames"] = samples.walk(row, occlusion).walk.frames
    for method, choice in plan.study.restorers.items():
        if choice.model.reads_frames and not choice.search:
            rows[f"{method} frames"] = samples.walk(row, occlusion, choice.model).walk.frames
    times = np.linspace(0, len(samples.frames(row)) - 1, len(some.index)).astype(int)
    return {caption: frames[times] for caption, frames in rows.items()}


def _sheet(rows: dict[str, Images], remark: str) -> Image.Image:
    pixels = np.vstack([np.hstack(list(resize(images, SIDE))) for images in rows.values()])
    sheet = Image.fromarray(np.pad(pixels, ((0, 0), (CAPTION, 0))))
    for number, caption in enumerate(rows):
        ImageDraw.Draw(sheet).text((8, SIDE * number + 50), caption + remark, 255, font_size=14)
    return sheet
