"""From the store to its views: the tables, the report and MLflow."""

import json
from importlib.metadata import version
from pathlib import Path

from gaitray.errors import InputError
from gaitray.files import write_text
from gaitray.study.collect import collect
from gaitray.study.folder import Folder
from gaitray.study.index import Progress
from gaitray.study.keys import digest
from gaitray.study.results import Results
from gaitray.tracking.local import is_current

_PRODUCTS = (
    "predictions.parquet",
    "cells.csv",
    "comparisons.csv",
    "restoration.csv",
    "report.html",
)


def publish(folder: Folder, progress: Progress, *, anew: bool = False) -> str:
    """Returns the summary of the findings. Unless `anew`, what is up to date is left alone."""
    index = progress.index
    done = sorted(index.results() - progress.missing.keys())
    stamp = digest([version("gaitray"), progress.record.model_dump_json(), done])
    receipt = folder.private / "published.json"
    with folder.publishing():
        last = json.loads(receipt.read_bytes()) if receipt.exists() else {}
        whole = all((folder.path / name).exists() for name in _PRODUCTS)
        if anew or not whole or last.get("stamp") != stamp:
            from gaitray.report import write_report

            receipt.unlink(missing_ok=True)
            last = {"stamp": stamp, "summary": write_report(collect(progress, folder.path))}
            write_text(receipt, json.dumps(last))
        if index.tracking_uri or not is_current(folder.path, stamp):
            from gaitray.tracking.sync import sync

            sync(Results(folder.path), index.tracking_uri, folder.identity, stamp)
    return f"{last['summary']}\n\nReport: {folder.path / 'report.html'}"


def report(path: Path) -> str:
    """Of a run, finished or not, or of an export."""
    folder = Folder(path.resolve())
    if folder.has_plan():
        return publish(folder, folder.progress(), anew=True)
    from gaitray.report import write_report

    return f"{write_report(current_results(path))}\n\nReport: {folder.path / 'report.html'}"


def export(path: Path, destination: Path) -> None:
    folder = Folder(current_results(path).folder)
    folder.export(destination)


def current_results(path: Path) -> Results:
    results = Results(path.resolve())
    if results.record and not (path / "predictions.parquet").exists():
        raise InputError(
            f"{path} has no predictions yet: `gaitray report` collects those there are."
        )
    return results
