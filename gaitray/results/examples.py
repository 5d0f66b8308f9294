"""Sheets of clean, occluded and restored test images. They show people, so they stay in OUT."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from gaitray.arrays import Images
from gaitray.files import atomic, file_stem, renew, write_text
from gaitray.images import resize
from gaitray.keys import digest
from gaitray.occlusion import hide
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
    stamp = digest([plan.cohort.rows(split.test), plan.study.occlusions, restored])
    drawn = folder / ".drawn"
    whole = all((folder / file).exists() for file in (drawn.name, *files.values()))
    if whole and drawn.read_text() == stamp:
        return
    drawn.unlink(missing_ok=True)
    renew(folder, files.values())
    shown = np.unique(np.linspace(0, len(split.test) - 1, SHOWN).astype(int))
    clean = dataset.images[split.test[shown]]
    for name, occlusion in plan.study.occlusions.items():
        rows = {"clean": clean, "occluded": hide(clean, occlusion.masks(clean))}
        for caption, (key, number) in restored[name].items():
            rows[caption] = progress.store.load(key, f"{number}/images").arrays[""][shown]
        with atomic(folder / files[name]) as scratch:
            _sheet(rows, "\n(generated)" * dataset.generated).save(scratch, compress_level=1)
    write_text(drawn, stamp)


def _sheet(rows: dict[str, Images], remark: str) -> Image.Image:
    pixels = np.vstack([np.hstack(list(resize(images, SIDE))) for images in rows.values()])
    sheet = Image.fromarray(np.pad(pixels, ((0, 0), (CAPTION, 0))))
    for number, caption in enumerate(rows):
        ImageDraw.Draw(sheet).text((8, SIDE * number + 50), caption + remark, 255, font_size=14)
    return sheet
