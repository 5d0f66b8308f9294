"""What live logging to MLflow costs during a study, and how soon a finished split shows there.

The cost is the processor time of the process that writes, from its start to the sweep's end, and
of the driver's listener. It is set against the sweep's time on all its workers.
"""

import argparse
import os
import sqlite3
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from harness import heading, row, write_study
from large_grid import knn_grid

import gaitray
from gaitray.cluster.events import Done
from gaitray.tracking import local
from gaitray.tracking.process import TrackerProcess
from gaitray.tracking.run import KEY, key_of
from gaitray.workflows import run as workflow

SPLITS_DONE = f"""select tags.value, latest_metrics.value from latest_metrics join tags
    using (run_uuid) where latest_metrics.key = 'splits_done' and tags.key = '{KEY}'"""

figures = defaultdict(float)
done, seen = {}, {}  # when each job ended, and when each cell first showed each count of splits


class Measured(TrackerProcess):
    def before_sweep(self):
        figures["sweep"] -= time.monotonic()
        super().before_sweep()
        threading.Thread(target=self._watch, daemon=True).start()

    def __call__(self, event):
        start = time.thread_time()
        super().__call__(event)
        figures["listener"] += time.thread_time() - start
        if isinstance(event, Done):
            done[event.key] = time.monotonic()

    @contextmanager
    def syncing(self, *arguments, **named):
        figures["sweep"] += time.monotonic()
        figures["live"] = figures["writer"]
        with super().syncing(*arguments, **named):
            yield
            figures["wait"] -= time.monotonic()
        figures["wait"] += time.monotonic()

    def _send(self):
        super()._send()
        figures["listener"] += time.thread_time()

    def _watch(self):
        writer = psutil.Process(self._process.pid)
        with suppress(psutil.Error):
            while True:
                figures["writer"] = sum(writer.cpu_times()[:2])
                figures["memory"] = max(figures["memory"], writer.memory_info().rss)
                with suppress(sqlite3.Error), local.opened(self._folder.path, "ro") as database:
                    for key, count in database.execute(SPLITS_DONE).fetchall():
                        for reached in range(1, int(count) + 1):
                            seen.setdefault((key, reached), time.monotonic())
                time.sleep(0.25)


def delays(index):
    for cell, scores in zip(index.record.grid, index.scores, strict=True):
        ends = dict(sorted(((n, done[key]) for n, key in scores), key=lambda end: end[1]))
        key = key_of("cell", cell._asdict())
        for count, end in enumerate(sorted(ends.values()), 1):
            yield seen.get((key, count), time.monotonic()) - end


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("study", nargs="?", default="laptop", help="or `large`, of 2,014 small cells")
parser.add_argument("--workers", type=int, default=os.cpu_count())
options = parser.parse_args()

workflow.TrackerProcess = Measured
with tempfile.TemporaryDirectory() as folder:
    study = write_study(folder, **knn_grid(106)) if options.study == "large" else options.study
    results = gaitray.run(study, Path(folder, "out"), workers=options.workers)
    waited = list(delays(gaitray.status(results.folder).index))
    cost = figures["live"] + figures["listener"]
    heading(
        *("Study", "Sweep", "Writer", "Listener", "Share of the workers' time"),
        *("Delay: median, longest", "Writer after the sweep", "Waited for", "Writer's memory"),
    )
    row(
        f"{options.study}: {len(results.cells):,} cells",
        f"{figures['sweep']:.0f} s on {options.workers} workers",
        f"{figures['live']:.1f} s",
        f"{figures['listener']:.2f} s",
        f"{cost / figures['sweep'] / options.workers:.2%}",
        f"{np.median(waited):.1f} s, {max(waited):.1f} s",
        f"{figures['writer'] - figures['live']:.1f} s",
        f"{figures['wait']:.1f} s",
        f"{figures['memory'] / 1e9:.2f} GB",
    )
