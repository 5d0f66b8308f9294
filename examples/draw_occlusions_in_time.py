"""Draws each occlusion in time on a generated walker: python draw_occlusions_in_time.py OUT.png"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from gaitray.data.generated import typical_walk
from gaitray.occlusion import KINDS
from gaitray.restorers import Temporal

walk = typical_walk(96)
times = np.linspace(2, len(walk.frames) - 3, 8).astype(int)
rows = {"clean": [*walk.frames[times], walk.mean(), walk.mean()]}
for name, kind in KINDS.items():
    if kind.reads_frames:
        occluded = kind().occlude_walk(walk)
        frames = np.where(occluded.masks, 60, occluded.walk.frames)  # what is hidden shows grey
        rows[name] = [*frames[times], occluded.gei()[0], Temporal().restore_walk(occluded).gei()[0]]

figure, axes = plt.subplots(figsize=(9, 5.4), layout="constrained")
padded = [[np.pad(image, 2, constant_values=255) for image in row] for row in rows.values()]
axes.imshow(np.block(padded), cmap="gray")
axes.set_yticks(np.arange(50, 100 * len(rows), 100), list(rows))
axes.set_xticks(np.arange(50, 1000, 100), [*(f"frame {t}" for t in times), "mean", "temporal"])
axes.tick_params(length=0, labeltop=True, labelbottom=False)
axes.spines[:].set_visible(False)
figure.savefig(sys.argv[1], dpi=110)
