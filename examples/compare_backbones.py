"""Tests backbones on clean images: `python compare_backbones.py FOLDER_OR_TRACKING_URI`.

Each test stands alone here; `results.comparisons` has the report's, corrected for their number.
"""

import sys
from itertools import combinations

import gaitray

predictions = gaitray.load_results(sys.argv[1]).predictions
clean = predictions.query("occlusion == 'clean' and train_on == 'clean' and protocol == 'subjects'")
for task, rows in clean.groupby("task"):
    for (a, first), (b, second) in combinations(rows.groupby("backbone"), 2):
        found = gaitray.stats.compare_tables(first, second)
        verdict = found.reason or found.verdict
        print(f"{task}, {a} against {b}: {100 * found.estimate:+.1f} points, {verdict}")
