"""Shipped studies, run whole: their cost, what `plan` foretold, and the cores' time in models."""

import argparse
import re
import tempfile
from pathlib import Path

from harness import GAITRAY, heading, model_share, row, timed

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="*", default=["demo", "laptop"])
studies = parser.parse_args().studies

heading("Study", "Time, memory", "Store", "`plan` said", "Cores' time in models")
for study in studies:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out")
        plan = timed(*GAITRAY, "plan", study, "--out", out).output
        space, time = re.search("disk space: (.*)\nEstimated time: (.*?) with", plan).groups()
        timing = timed(*GAITRAY, "run", study, "--out", out)
        stored = sum(file.stat().st_size for file in out.glob("store/**/*"))
        share = f"{model_share(out, timing):.1%}"
        row(f"`{study}`", timing, f"{stored / 1e6:.0f} MB", f"{time}, {space}", share)
