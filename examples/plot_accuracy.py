"""Draws accuracy under each occlusion: `python plot_accuracy.py FOLDER_OR_TRACKING_URI`."""

import sys

import gaitray

results = gaitray.load_results(sys.argv[1])
cells = results.cells.query("mode == 'none' and train_on == 'clean' and protocol == 'subjects'")
table = cells.pivot(index="occlusion", columns=["task", "backbone"], values="balanced_accuracy")
title = results.record.name + (" (generated data)" if results.record.generated else "")
axes = table.plot.bar(ylabel="Balanced accuracy", ylim=(0, 1), title=title)
axes.figure.savefig("accuracy.pdf", bbox_inches="tight")
