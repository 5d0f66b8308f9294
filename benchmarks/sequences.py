"""Studies of frames: their speed, their growth with the data, and their results on CASIA-C.

    python benchmarks/sequences.py speed [--sides ours float32 plain] [--steps N]
    python benchmarks/sequences.py scale [--frames N]
    python benchmarks/sequences.py accuracy CASIA_C_SILHOUETTES [--train N]

`speed` gives each side the same generated walkers, folds and recipe, and one fit for each core.
`float32` is gaitray with bfloat16 turned off. `scale` runs one study on N frames, and on a tenth.
"""

import argparse
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import yaml
from harness import GAITRAY, forecast, heading, row, script, share_splits, timed, write_study

import gaitray
from gaitray import shipped
from gaitray.classifiers import GaitBase
from gaitray.data.generated import generate
from gaitray.data.walker import MEAN_FRAMES
from gaitray.gei import prepare

# Workers import a study's included file, so this reaches them.
WITHOUT_BF16 = "import torch\ntorch.cpu._is_avx512_bf16_supported = lambda: False\n"


def speed(folder, args):
    walkers = {"subjects": 48, "seed": 9}
    study = {
        "data": {"path": "generated", "generated": walkers},
        "tasks": ["gender"],
        "backbones": [{"gaitbase": {"steps": args.steps}}],
        "validation": {"folds": 2, "repeats": max(1, os.cpu_count() // 2)},
    }
    (folder / "float32.py").write_text(WITHOUT_BF16)
    heading("Side", "Time, memory", "Balanced accuracy")
    for side in args.sides:
        file = write_study(folder, **study, include="float32.py" if side == "float32" else None)
        if side == "plain":
            share_splits(file, shared := folder / "data.npz")
            walks = [walk.frames for walk in generate(**walkers, frames=True).walks]
            frames = {"frames": np.concatenate(walks), "ends": np.cumsum(list(map(len, walks)))}
            np.savez(shared, **dict(np.load(shared)), **frames)
            timing = script("plain_gaitbase.py", shared, args.steps)
            accuracy = float(timing.output)
        else:
            timing = timed(*GAITRAY, "run", file, "--out", folder / side)
            accuracy = gaitray.load_results(folder / side).cells["balanced_accuracy"].item()
        row(side, timing, f"{accuracy:.1%}")


def scale(folder, args):
    heading("Generated frames", "Time", "A worker's peak of private memory", "The driver's")
    for frames in args.frames // 10, args.frames:
        study = write_study(
            folder,
            data={"path": "generated", "generated": {"subjects": int(frames / 5.95 / MEAN_FRAMES)}},
            tasks=["gender"],
            occlusions=["fence"],
            backbones=[{"gaitbase": {"steps": 100, "width": 2}}],
            train_on=["matched"],
            validation={"folds": 2, "repeats": 1},
        )
        peaks = {"worker": 0, "driver": 0}

        def watch(peaks=peaks):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    memory = process.memory_info()  # `shared` is what files and Ray's store back
                    kind = "worker" if process.name().startswith("ray::") else "driver"
                    peaks[kind] = max(peaks[kind], memory.rss - memory.shared)

        timing = timed(*GAITRAY, "run", study, "--out", folder / str(frames), until=watch)
        row(
            f"{frames:,}", f"{timing.seconds:.0f} s", *(f"{n / 1e9:.2f} GB" for n in peaks.values())
        )


def accuracy(folder, args):
    prepare(args.folder, folder / "casia-c", keep_frames=True)
    protocol = yaml.safe_load((shipped.PROTOCOLS / "casia-c-unseen.yaml").read_text())
    write_study(folder, "unseen", **protocol | {"train_subjects": args.train})
    study = yaml.safe_load((shipped.STUDIES / "casia-c.yaml").read_text())
    study["validation"]["protocol"] = "unseen.yaml"
    out = args.out or folder / "out"
    said, _ = forecast(file := write_study(folder, **study), out)
    print(f"`plan` said {said}; `run` took {timed(*GAITRAY, 'run', file, '--out', out)}")
    results = gaitray.load_results(out)
    right = results.predictions.assign(right=lambda table: table["rank"] == 1)
    clean = right.query("occlusion == 'clean'").groupby(["backbone", "subset"], observed=True)
    print(clean["right"].agg(["sum", "size"]))
    print(right.pivot_table("right", "occlusion", ["backbone", "method"], observed=True).round(3))
    print(right.pivot_table("right", ["occlusion", "subset"], ["backbone", "method"]).round(2))
    print(results.restoration.pivot_table("psnr", "occlusion", "method").round(1))
    print(results.models.query("backbone == 'gaitbase'")["fit_seconds"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    options = {}
    for measure in speed, scale, accuracy:
        options[measure] = commands.add_parser(measure.__name__)
        options[measure].set_defaults(measure=measure)
    sides = ["ours", "float32", "plain"]
    options[speed].add_argument("--sides", nargs="+", choices=sides, default=sides)
    options[speed].add_argument("--steps", type=int, default=GaitBase.steps)
    options[scale].add_argument("--frames", type=int, default=1_000_000)
    options[accuracy].add_argument("folder", type=Path)
    options[accuracy].add_argument("--train", type=int, default=20, help="the first N subjects")
    options[accuracy].add_argument("--out", type=Path, help="keep the results here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.measure(Path(scratch), arguments)
