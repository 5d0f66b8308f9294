"""From the store to the tables of the output folder."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from gaitray.files import write_csv
from gaitray.results.predictions import PredictionWriter
from gaitray.results.progress import Progress
from gaitray.results.searches import candidates_table
from gaitray.results.tables import Results, write_optional
from gaitray.results.training import training_tables
from gaitray.store import DamagedError

_MEASURES = ["psnr", "ssim", "psnr_hidden"]
_TREATMENT = ["occlusion", "mode", "method", "protocol"]


def collect(progress: Progress, folder: Path) -> Results:
    """Writes all that is finished, whether or not the study is."""
    made_with = PredictionWriter(progress).write(folder / "predictions.parquet")
    generated = progress.record.generated
    write_csv(folder / "restoration.csv", _restoration(progress).assign(generated=generated))
    write_optional(folder, "candidates.csv", candidates_table(progress).assign(generated=generated))
    for name, table in zip(("models.csv", "curves.csv"), training_tables(progress), strict=True):
        write_optional(folder, name, table.assign(generated=generated))
    provenance = progress.record.provenance | _provenance(progress, made_with)
    progress.record.model_copy(update={"provenance": provenance}).save(folder)
    return Results(folder)


def _provenance(progress: Progress, read: dict[str, dict[str, str]]) -> dict[str, str]:
    """The versions and hardware that ran the jobs, which may not be today's."""
    found = defaultdict(set)
    for key in progress.index.jobs.keys() & progress.stored:
        with suppress(DamagedError):  # a model that nothing needs is not made again
            for name, value in (read.get(key) or progress.store.notes(key)["made_with"]).items():
                found[name].add(value)
    return {name: "; ".join(sorted(values)) for name, values in sorted(found.items())}


def _restoration(progress: Progress) -> pd.DataFrame:
    rows = []
    for treatment, parts in progress.index.qualities:
        if not any(key in progress.missing for key, _ in parts):
            found = [progress.store.load(key, f"{n}/quality/").arrays for key, n in parts]
            means = [np.concatenate([part[name] for part in found]).mean() for name in _MEASURES]
            rows.append((*treatment, *means))
    order = {name: position for position, name in enumerate(progress.record.regions)}
    rows.sort(key=lambda row: (order[row[0]], row[1] != "none"))
    return pd.DataFrame(rows, columns=_TREATMENT + _MEASURES)
