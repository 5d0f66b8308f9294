"""Checking and loading a generated set of OULP-Age's size, beside merely decoding its files.

python benchmarks/loading.py [--subjects 63846] [--size 64]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

WIDTH, HEIGHT = 88, 128


def write_set(folder: Path, subjects: int) -> None:
    """Each GEI is its own blend of three generated walkers, as rendering all would take long."""
    from gaitray.data.generated import generate

    margin = (HEIGHT - WIDTH) // 2
    walkers = generate(HEIGHT, subjects=20).images[:, :, margin:-margin].astype(np.float32)
    rng = np.random.default_rng(0)
    (folder / "GEI").mkdir()
    rows = ["ID,Age,Gender"]
    for number in range(1, subjects + 1):
        three = walkers[rng.choice(len(walkers), 3, replace=False)]
        blend = np.tensordot(rng.dirichlet([3, 3, 3]), three, axes=1)
        cv2.imwrite(folder / f"GEI/{number:08}.png", blend.round().astype(np.uint8))
        rows.append(f"{number:08},{rng.integers(2, 91)},{rng.choice(['M', 'F'])}")
    (folder / "labels.csv").write_text("\n".join(rows))


def work(step: str, folder: Path, options: argparse.Namespace) -> None:
    """Runs in a process of its own, and prints its CPU seconds and peak bytes last."""
    if step == "write":
        write_set(folder, options.subjects)
    elif step == "decode":
        for file in (folder / "GEI").iterdir():
            cv2.imread(file, cv2.IMREAD_GRAYSCALE)
    else:
        from gaitray.data import load
        from gaitray.data.check import check, contact_sheet, summary, write_items

        labels, cache = folder / "labels.csv", folder / "cache"
        data = load(folder / "GEI", labels=labels, size=options.size, cache=cache)
        findings = check(data)
        write_items(findings, folder / "items.csv")
        contact_sheet(data, folder / "sheet.png")
        print(summary(findings))
    unit = 1 if sys.platform == "darwin" else 1024
    print(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit)


def measure(step: str, folder: str) -> tuple[float, float, float, list[str]]:
    command = [sys.executable, __file__, "--step", step, "--folder", folder, *sys.argv[1:]]
    start = time.perf_counter()
    *text, usage = subprocess.check_output(command, text=True).splitlines()
    cpu, peak = map(float, usage.split())
    return time.perf_counter() - start, cpu, peak, text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subjects", type=int, default=63_846)
    parser.add_argument("--size", type=int, default=64)
    parser.add_argument("--step", help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        return work(options.step, options.folder, options)
    with tempfile.TemporaryDirectory() as scratch:
        measure("write", scratch)  # apart, since a child inherits its parent's peak memory
        steps = {"decode only": "decode", "check and load": "load", "again, cached": "load"}
        runs = {name: measure(step, scratch) for name, step in steps.items()}
    print("Generated data:", *runs["again, cached"][3], sep="\n")
    for name, (wall, cpu, peak, _) in runs.items():
        ratio = cpu / runs["decode only"][1]
        print(
            f"{name:15}{wall:6.1f} s {cpu:6.1f} CPU s {ratio:5.2f}x decoding {peak / 1e9:5.2f} GB"
        )


if __name__ == "__main__":
    main()
