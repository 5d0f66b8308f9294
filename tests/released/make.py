"""Writes `format-1.tar.xz`. Run it with gaitray 0.1 (commit 43449b4) on the path: `make.py FOLDER`.

The archive holds generated walkers, three finished studies of them, and an export. The
walkers are files, so no key depends on the processor.
"""

import shutil
import sys
import tarfile
from pathlib import Path

import gaitray
from gaitray.data.generated import generate
from gaitray.images import write_png

FILES = {
    "grid.yaml": """
include: mine.py
data: {path: geis, size: 16}
tasks: [gender]
occlusions: [topB, pole: {width: 0.3}]
restoration: {modes: [none, general], methods: [linear: {rank: 4}]}
backbones: [knn: {size: 4}, cnn: {epochs: 1, width: 2, dense: 4, augmented_copies: 0}, mine]
train_on: [clean, matched]
validation: {repeats: 2}
""",
    "identity.yaml": """
data: {path: geis/frames.csv, size: 16}
tasks: [identity]
backbones: [parts]
validation: {protocol: unseen.yaml}
""",
    "unseen.yaml": """
train_subjects: 8
galleries: [{name: first, walks: walk-1, probes: {later: [walk-2, walk-3]}}]
""",
    "search.yaml": """
data: {path: geis, size: 16}
tasks: [gender]
backbones: [knn: {size: 4, search: {space: space.yaml, trials: 3}}]
validation: {protocol: [subjects, images], repeats: 1}
""",
    "space.yaml": "neighbours: {low: 1, high: 9}\n",
    "mine.py": """from dataclasses import dataclass

from gaitray.classifiers import BACKBONES as BUILT_IN


@dataclass(frozen=True, kw_only=True)
class Mine(BUILT_IN["forest"]):
    trees: int = 2
    unused: int = 0


BACKBONES = {"mine": Mine}
""",
}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    walkers = generate(16, subjects=16)
    table = walkers.table.assign(path=[f"{row}.png" for row in walkers.table.index])
    table = table[table["sequence"] <= "walk-3"].drop(columns=["sample", "digest"])
    for row, path in table["path"].items():
        write_png(folder / "geis" / path, walkers.images[row])
    table.to_csv(folder / "geis/manifest.csv", index=False)
    table.assign(frame=1).to_csv(folder / "geis/frames.csv", index=False)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for name in ("grid", "identity", "search"):
        gaitray.run(folder / f"{name}.yaml", folder / name, workers=1)
        for made_again in ("figures", "tables", "examples", "store/images", "mlflow-artifacts"):
            shutil.rmtree(folder / name / made_again, ignore_errors=True)
        (folder / name / "report.html").write_text("Left out, for its size.")
    gaitray.export(folder / "grid", folder / "export")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz"), "w:xz") as archive:
        archive.add(folder, ".")
