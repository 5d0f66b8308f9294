"""A grid of 2,014 tiny cells against one of 38, and `plan`'s forecast for each.

The cells are `knn` with 106 numbers of neighbours, or two, on clean images and 18 occlusions.
"""

import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
from harness import GAITRAY, forecast, heading, row, timed, write_study


def knn_grid(variants):
    return {
        "data": {"path": "generated", "size": 16},
        "tasks": ["gender"],
        "occlusions": ["block", "component"],
        "backbones": [{"knn": {"neighbours": list(range(1, variants + 1))}}],
        "validation": {"folds": 3, "repeats": 2},
    }


def measure(folder, variants):
    study, out, peak = write_study(folder, **knn_grid(variants)), folder / str(variants), [0]

    def watch():
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                peak.append(process.memory_info().rss)

    said, planning = forecast(study, out)
    timing = timed(*GAITRAY, "run", study, "--out", out, until=watch)
    idle = timed(*GAITRAY, "plan", study, "--out", out)
    page = (out / "report.html").stat().st_size
    sizes = f"{max(peak) / 1e9:.2f} GB", f"{page / 1e6:.1f} MB"
    plans = f"{said}, in {planning:.1f} s", f"{idle.seconds:.1f} s"
    row(f"{19 * variants:,}", f"{timing.seconds:.1f} s", *sizes, *plans)
    return timing.seconds


if __name__ == "__main__":
    heading("Cells", "`run`", "Largest process", "Page", "`plan` said", "`plan` afterwards")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (measure(Path(scratch), variants) for variants in (2, 106))
    print(f"\nRatio: {large / small:.1f}x")
