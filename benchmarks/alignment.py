"""Nearest-GEI rank-1 with `prepare`'s GEIs, beside GEIs made by OpenGait's alignment.

    python benchmarks/alignment.py FOLDER [--subjects FIRST LAST]

FOLDER holds the silhouettes of CASIA-A or CASIA-C. `--subjects` counts them from 1.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np

from gaitray.data import load
from gaitray.gei import prepare

GALLERY = ["fn00", "fn01", "00_1", "00_2"]


def by_opengait(folder: Path) -> np.ndarray:
    """The mean of all frames, each scaled to 64 rows and centred on its median column."""
    frames = []
    for file in folder.glob("*.png"):
        mask = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        if mask.sum() > 10_000:
            rows = np.flatnonzero(mask.any(axis=1))
            mask = mask[rows[0] : rows[-1] + 1]
            width = 64 * mask.shape[1] // len(mask)
            mask = cv2.resize(mask, (width, 64), interpolation=cv2.INTER_CUBIC)
            mass = mask.sum(axis=0).cumsum()
            median = np.argmax(mass > mass[-1] / 2)
            frames.append(np.pad(mask, ((0, 0), (32, 32)))[:, median : median + 64])
    return np.mean(frames, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--subjects", type=int, nargs=2, default=[1, 10**6])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        prepare(args.folder, Path(scratch))
        data = load(Path(scratch))
    table = data.table.query("sequence.str.match('f|00_')")
    first, last = args.subjects
    table = table[table["subject"].isin(sorted(set(table["subject"]))[first - 1 : last])]
    theirs = [  # turned to face left, as ours are
        by_opengait(args.folder / row.subject / row.sequence)[:, :: -1 if turned else 1]
        for row, turned in zip(table.itertuples(), table["direction"] == "right", strict=True)
    ]
    subjects, enrolled = table["subject"].to_numpy(str), table["sequence"].isin(GALLERY).to_numpy()
    probes = ~enrolled & np.isin(subjects, subjects[enrolled])
    for name, geis in ("gaitray", data.images[table.index]), ("OpenGait", theirs):
        pixels = np.reshape(geis, (len(table), -1)).astype(float)
        nearest = [np.square(pixels[enrolled] - one).sum(axis=1).argmin() for one in pixels]
        right = table.assign(right=subjects[enrolled][nearest] == subjects)[probes]
        sets = right.groupby(right["sequence"].str[:2])["right"]
        print(name, *(f"{kind} {hits.sum()}/{len(hits)}" for kind, hits in sets), sep="  ")


if __name__ == "__main__":
    main()
