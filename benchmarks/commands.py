"""Every command and its Python call, on a small input and on one of OULP-Age's size.

Also the growth of `run` with ten times the samples, and with ten times the cells. All is generated.
"""

import argparse
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import prepare
from harness import GAITRAY, heading, row, timed, write_study

from gaitray.data.generated import generate

WIDTH, HEIGHT = 88, 128
BRIEF_CNN = {"cnn": {"epochs": 1, "augmented_copies": 0, "size": 32}}
CELL, OTHER = "task=gender,occlusion=topB,mode=specific", "mode=none"
# In order: the command's arguments, and the same in Python.
WORK = {
    "`--help`": ("--help", "import gaitray"),
    "`init`": ("init demo", None),
    "`prepare`": (
        "prepare ../frames made",
        "from gaitray.gei import prepare; prepare(Path('../frames'), Path('made'))",
    ),
    "`check`": (
        "check ../GEI --labels ../labels.csv",
        "from gaitray.data import check, load;"
        "check.check(load(Path('../GEI'), labels=Path('../labels.csv')))",
    ),
    "`plan`": ("plan ../study.yaml", "gaitray.plan('../study.yaml')"),
    "`run`": ("run ../study.yaml --out out", "gaitray.run('../study.yaml', 'out')"),
    "`run`, nothing to do": ("run ../study.yaml --out out", "gaitray.run('../study.yaml', 'out')"),
    "`status`": ("status out", "gaitray.status('out').done"),
    "`report`": ("report out", "gaitray.write_report('out')"),
    "`compare`": (f"compare out {CELL} {OTHER}", f"gaitray.compare('out', '{CELL}', '{OTHER}')"),
    "`export`": ("export out copy", "gaitray.export('out', 'copy')"),
    "`predict`": (
        "predict out task=gender ../new new.csv",
        "gaitray.predict('out', 'task=gender', '../new')",
    ),
    "`predict` again": (
        "predict out task=gender ../new again.csv",
        "gaitray.predict('out', 'task=gender', '../new')",
    ),
    "`clean`": ("clean out", "gaitray.clean('out')"),
    "`load_results`": (None, "gaitray.load_results('out').predictions"),
    "`ui`, until it answers": ("ui out --port {port}", None),
}


def write_geis(folder, count, first=1):
    """Each is its own blend of three generated walkers, as rendering all would take long."""
    margin = (HEIGHT - WIDTH) // 2
    walkers = generate(HEIGHT, subjects=20, seed=9).images[:, :, margin:-margin].astype(np.float32)
    rng = np.random.default_rng(first)
    folder.mkdir(parents=True)
    for number in range(first, first + count):
        three = walkers[rng.choice(len(walkers), 3, replace=False)]
        blend = np.tensordot(rng.dirichlet([3, 3, 3]), three, axes=1)
        cv2.imwrite(folder / f"{number:08}.png", blend.round().astype(np.uint8))


def write_inputs(folder, samples, walks):
    write_geis(folder / "GEI", samples)
    prepare.repeat(walks, folder / "frames", samples)
    write_geis(folder / "new", samples // 10, first=samples + 1)
    genders = np.random.default_rng(0).choice(["M", "F"], samples)
    rows = [f"{number:08},{gender}" for number, gender in enumerate(genders, 1)]
    (folder / "labels.csv").write_text("\n".join(["ID,Gender", *rows]))
    study(folder, "study", [BRIEF_CNN])
    study(folder, "knn", ["knn"], modes=["specific"])
    return folder


def study(folder, name, backbones, occlusions=("topB",), modes=("none", "specific")):
    return write_study(
        folder,
        name,
        data={"path": "GEI", "labels": "labels.csv"},
        tasks=["gender"],
        occlusions=list(occlusions),
        restoration={"modes": list(modes), "methods": ["linear"]},
        backbones=backbones,
        validation={"folds": 2, "repeats": 1},
    )


def command(arguments, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def answers():
        with socket.socket() as probe:
            return "{port}" in arguments and probe.connect_ex(("127.0.0.1", port)) == 0

    return timed(*GAITRAY, *arguments.format(port=port).split(), cwd=folder, until=answers)


def python(code, folder):
    return timed(
        sys.executable, "-c", f"import gaitray; from pathlib import Path; {code}", cwd=folder
    )


def time_each(inputs):
    """Returns the command's `run` on each input."""
    sizes = [f"{folder.name} GEIs" for folder in inputs]
    heading("Work", *(f"{way}, {size}" for size in sizes for way in ("Command", "Python")))
    ways = [(way, folder / way.__name__) for folder in inputs for way in (command, python)]
    for _, folder in ways:
        folder.mkdir()
    timings = {}
    for name, forms in WORK.items():
        pairs = zip(forms * len(inputs), ways, strict=True)
        timings[name] = [way(form, folder) if form else "" for form, (way, folder) in pairs]
        row(name, *timings[name])
    return timings["`run`"][::2]


def run(path):
    timing = timed(*GAITRAY, "run", path, "--out", path.with_suffix(".out"))
    shutil.rmtree(path.with_suffix(".out"))
    return timing


def growth(work, few, many):
    row(
        work,
        few,
        many,
        f"{many.seconds / few.seconds:.1f}x",
        f"{many.gigabytes / few.gigabytes:.1f}x",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=63_846)
    most = parser.parse_args().samples
    with tempfile.TemporaryDirectory() as scratch:
        counts = most // 100, most // 10, most
        walks = prepare.generate(Path(scratch, "walks"))
        small, tenth, large = (write_inputs(Path(scratch, f"{n:,}"), n, walks) for n in counts)
        _, whole = time_each([small, large])

        heading("`run` with ten times as much", "Before", "After", "Time", "Memory")
        samples = f"{counts[1]:,} to {most:,} GEIs"
        growth(f"{samples}: `cnn` and `linear`", run(tenth / "study.yaml"), whole)
        growth(f"{samples}: `knn` and `linear`", run(tenth / "knn.yaml"), run(large / "knn.yaml"))
        grid = {"occlusions": ["block", "component"], "modes": ["none", "specific", "general"]}
        few, many = (
            run(study(small, "cells", [{"knn": {"neighbours": list(range(1, n + 1))}}], **grid))
            for n in (1, 10)
        )
        growth(f"55 to 550 cells of {counts[0]:,} GEIs", few, many)
