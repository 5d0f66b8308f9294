"""Peak memory of a fixed split of OULP-Age's size, and how identity's store grows.

The walkers are generated: one GEI each, in OULP-Age's published layout.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import GAITRAY, heading, row, timed, write_study

from gaitray.data.generated import _bodies
from gaitray.data.walker import energy_image
from gaitray.images import write_png

SUBJECTS = 63_846
PROTOCOL = "galleries: [{name: a, walks: [walk-1, walk-2], probes: {b: [walk-3, walk-4]}}]"


def write_oulp_age(folder, subjects):
    (folder / "GEI").mkdir()
    rng, labels = np.random.default_rng(0), []
    for body, (_, gender, _, years, walk) in _bodies(subjects, "all", rng, rng):
        if walk == "walk-1":
            labels.append((f"{len(labels):08}", years, gender[0].upper()))
            write_png(folder / f"GEI/{labels[-1][0]}.png", energy_image(body, 64, rng))
    table = pd.DataFrame(labels, columns=["ID", "Age", "Gender"])
    table.to_csv(folder / "labels.csv", index=False)
    for start, side in enumerate(["train", "test"]):
        (folder / f"GEI_IDList_{side}.txt").write_text("\n".join(table["ID"][start::2]))


def run(folder, name, **study):
    timing = timed(*GAITRAY, "run", write_study(folder, name, **study), cwd=folder)
    files = (folder / "runs" / name).glob("store/v1/*/*")
    row(name, timing, f"{sum(file.stat().st_size for file in files) / 1e6:.1f} MB")
    return pd.read_csv(folder / "runs" / name / "cells.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=SUBJECTS)
    subjects = parser.parse_args().subjects
    heading("Study", "Time, and memory summed over all processes", "Stored jobs")
    with tempfile.TemporaryDirectory() as scratch:
        write_oulp_age(folder := Path(scratch), subjects)
        cells = run(
            folder,
            f"age-{subjects}",
            data={"path": "GEI", "labels": "labels.csv"},
            tasks=["age_years"],
            backbones=[{"knn": {"size": 16}}, {"cnn": {"epochs": 1, "augmented_copies": 0}}],
            validation={side: f"GEI_IDList_{side}.txt" for side in ("train", "test")},
        )
        (folder / "walks.yaml").write_text(PROTOCOL)
        for count in (3000, 6000):
            run(
                folder,
                f"identity-{count}",
                data={"path": "generated", "size": 32, "generated": {"subjects": count}},
                tasks=["identity"],
                backbones=["knn"],
                validation={"protocol": "walks.yaml"},
            )
    print(cells[["backbone", "mae", "low", "high", "guess_mae"]].to_string(index=False))


if __name__ == "__main__":
    main()
