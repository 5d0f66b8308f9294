"""Body, arms, legs and fusion, fine-tuned: `gaitray run` against a plain script, whole process."""

import argparse
import json
import tempfile
from pathlib import Path

from harness import GAITRAY, script, share_splits, timed, write_study

import gaitray

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="CASIA-B's GEIs")
parser.add_argument("--epochs", type=int, default=3)
parser.add_argument("--repeats", type=int, default=1)
options = parser.parse_args()

VARIANTS = {"fusion": ["body", "arms", "legs"]} | {
    part: [part] for part in ("body", "arms", "legs")
}
WALKS = [f"nm-0{number}" for number in range(1, 7)]

with tempfile.TemporaryDirectory() as folder:
    out, shared = Path(folder, "out"), Path(folder, "data.npz")
    study = write_study(
        folder,
        data={"path": str(options.data.resolve()), "where": {"view": "090", "sequence": WALKS}},
        tasks=["identity"],
        backbones=[
            {"densenet-fusion": {"name": name, "regions": regions, "epochs": options.epochs}}
            for name, regions in VARIANTS.items()
        ],
        validation={"protocol": "casia-b-same-condition", "repeats": options.repeats},
    )
    share_splits(study, shared)
    ours = timed(*GAITRAY, "run", study, "--out", out)
    plain = script("plain_densenet.py", shared, "--epochs", options.epochs)
    rank1 = gaitray.load_results(out).identification.set_index("backbone")["rank1"]
    print(f"gaitray {ours.seconds:6.1f} s  {rank1.to_dict()}")
    print(f"plain   {plain.seconds:6.1f} s  {json.loads(plain.output)['accuracy']}")
    print(f"Ratio: {plain.seconds / ours.seconds:.2f}x")
