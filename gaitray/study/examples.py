"""Sheets of clean, occluded and restored test images. They show people, so they stay in OUT."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from gaitray.arrays import Images
from gaitray.files import atomic, file_stem, renew
from gaitray.images import resize
from gaitray.occlusion import hide
from gaitray.study.jobs.restore import Restore
from gaitray.study.planner import Plan
from gaitray.study.store import Store

SHOWN, SIDE, CAPTION = 6, 128, 130


def write_examples(plan: Plan, store: Store, folder: Path) -> None:
    renew(folder, [f"{file_stem(name)}.png" for name in plan.study.occlusions])
    dataset, split = plan.cohort.dataset, plan.cohort.splits.splits[0]
    shown = np.unique(np.linspace(0, len(split.test) - 1, SHOWN).astype(int))
    clean = dataset.images[split.test[shown]]
    for name, occlusion in plan.study.occlusions.items():
        rows = {"clean": clean, "occluded": hide(clean, occlusion.masks(clean))}
        for (of, mode, method, protocol), [(key, number), *_] in plan.qualities.items():
            wanted = (of, protocol) == (name, split.protocol) and isinstance(
                plan.jobs[key], Restore
            )
            if wanted and store.has(key):
                rows[f"{mode} {method}"] = store.load(key, f"{number}/images").arrays[""][shown]
        with atomic(folder / f"{file_stem(name)}.png") as scratch:
            _sheet(rows, "\n(generated)" * dataset.generated).save(scratch)


def _sheet(rows: dict[str, Images], remark: str) -> Image.Image:
    pixels = np.vstack([np.hstack(list(resize(images, SIDE))) for images in rows.values()])
    sheet = Image.fromarray(np.pad(pixels, ((0, 0), (CAPTION, 0))))
    for number, caption in enumerate(rows):
        ImageDraw.Draw(sheet).text((8, SIDE * number + 50), caption + remark, 255, font_size=14)
    return sheet
