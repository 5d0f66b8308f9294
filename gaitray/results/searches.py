"""The rows of `candidates.csv`, from the notes of a search's jobs."""

from typing import Any

import pandas as pd

from gaitray.results.index import Index
from gaitray.results.progress import Progress
from gaitray.results.record import Record
from gaitray.store import Store
from gaitray.tasks import KINDS

_SITE = ["model", "scope", "protocol", "repeat", "fold"]
_MEASURES = ["state", "score", "budget", "signal", "above_chance", "reached", "seconds"]


def candidates_table(progress: Progress) -> pd.DataFrame:
    """Lists the candidates of every finished search."""
    done = [key for _, key in progress.index.searches if key not in progress.missing]
    rows = (candidate_rows(progress.index, progress.store, key) for key in done)
    return pd.DataFrame([row for some in rows for row in some])


def candidate_rows(index: Index, store: Store, key: str) -> list[dict[str, Any]]:
    """Lists the candidates that a finished job settles: for a search's last job, all of them."""
    if not (site := index.search_sites.get(key)):
        return []
    notes = store.notes(key)
    rows = []
    for position, candidate in enumerate(notes.get("candidates") or notes.get("ended", ())):
        number = candidate.get("number", position)  # format 1 lacks it, and most measures
        settings = {
            f"setting_{name}": "+".join(map(str, value)) if isinstance(value, list) else value
            for name, value in candidate["settings"].items()
        }
        rows.append(
            dict(zip(_SITE, site, strict=True))
            | {"number": number, "chosen": number == notes.get("chosen")}
            | {"metric": _metric(index.record, *site[:2])}
            | {name: candidate[name] for name in _MEASURES if name in candidate}
            | settings
        )
    return rows


def _metric(record: Record, model: str, scope: str) -> str:
    """Names what a search's `score` measures. Higher is always better."""
    kind = record.tasks.get(scope.partition(" ")[0]) if model in record.backbones else None
    return KINDS[kind].labels_type.search_metric if kind else "psnr"
