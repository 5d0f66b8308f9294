"""Time and memory of the report on the occlusion paper's grid, and with ten times the samples."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from simulated_study import CLASSES, OCCLUSIONS, grid, simulate

REPORT = """
import sys, pathlib, gaitray.report, gaitray.results.tables
gaitray.report.write_report(gaitray.results.tables.Results(pathlib.Path(sys.argv[1])))
"""
SECONDS, GIGABYTES, GROWTH = 20, 2, 10


def measure(cells, scale, **sizes):
    """Wall seconds and peak gigabytes of a whole process that writes the report."""
    with tempfile.TemporaryDirectory() as folder:
        simulate(Path(folder), cells, samples=715 * scale, subjects=120 * scale, **sizes)
        start = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen([sys.executable, "-c", REPORT, folder]).pid, 0)
        seconds = time.perf_counter() - start
        page = Path(folder, "report.html").stat().st_size / 1e6 if not status else 0
    if status:
        raise SystemExit("The report failed.")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    cpu = usage.ru_utime + usage.ru_stime
    cost = f"{seconds:.1f} s ({cpu:.1f} s of CPU), {gigabytes:.2f} GB"
    print(f"{715 * scale:>5} samples: {cost}, a page of {page:.1f} MB")
    return seconds, gigabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--occlusions", type=int, default=len(OCCLUSIONS), help="fewer is quicker")
    parser.add_argument("--variants", type=int, help="time a grid of this many backbones instead")
    options = parser.parse_args()
    occlusions = list(OCCLUSIONS)[: options.occlusions]
    if options.variants:
        variants = [f"knn[neighbours={number + 1}]" for number in range(options.variants)]
        cells = grid(["gender"], variants, occlusions)
        print(f"{len(cells)} cells, 6 splits, simulated predictions")
        measure(cells, 1, repeats=2)
        return 0
    backbones = ["cnn", "resnet18", "knn", "forest"]
    cells = grid(CLASSES, backbones, occlusions, ["none", "specific", "general"])
    print(f"{len(cells)} cells, 24 splits, simulated predictions")
    (seconds, gigabytes), (longer, larger) = (
        measure(cells, scale, paper="occlusion") for scale in (1, 10)
    )
    growth = longer / seconds, larger / gigabytes
    print(f"Ten times the samples: {growth[0]:.1f}x the time, {growth[1]:.1f}x the memory")
    print(f"Targets: {SECONDS} s, {GIGABYTES} GB, {GROWTH}x")
    return int(seconds > SECONDS or gigabytes > GIGABYTES or max(growth) > GROWTH)


if __name__ == "__main__":
    raise SystemExit(main())
