"""From the store to its views: the tables, the report and MLflow."""

import os
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from gaitray.errors import InputError
from gaitray.keys import digest
from gaitray.results.collect import collect
from gaitray.results.folder import OutputFolder, Publication
from gaitray.results.index import Index
from gaitray.results.migration import as_format_1
from gaitray.results.progress import Progress
from gaitray.results.tables import Results
from gaitray.tracking.process import TrackerProcess
from gaitray.uris import check_tracking_uri, without_password

_PRODUCTS = ("predictions.parquet", "cells.csv", "comparisons.csv", "report.html")


def publish(
    folder: OutputFolder, progress: Progress, tracker: TrackerProcess, *, anew: bool = False
) -> str:
    """Returns the summary of the findings. Unless `anew`, what is up to date is left alone."""
    now = _publication(progress)
    with folder.publishing():
        last = folder.publication()
        if last and _has_products(folder) and last.plan == now.plan and last.done > now.done:
            # The store is absent or damaged, so the tables hold more than it does.
            with tracker.syncing(last, anew=True):
                last.summary = _write_report(Results(folder.path))
            now = last
        elif last and not anew and is_published(folder, progress):
            with tracker.syncing(last, anew=False):
                now = last
        else:
            with tracker.syncing(now, anew=True):
                folder.note_publication(None)
                now.summary = _write_report(collect(progress, folder.path))
                folder.note_publication(now)
    return _signed(now.summary, folder)


def is_published(folder: OutputFolder, progress: Progress) -> bool:
    """Whether the tables were made from this plan, and from these very files of the store."""
    last, now = folder.publication(), _publication(progress)
    return bool(last and (last.stamp, last.files) == (now.stamp, now.files)) and _has_products(
        folder
    )


def report(path: Path, tracking_uri: str | None = None) -> str:
    """Writes the views of a run, finished or not, or of an export. Returns the summary."""
    folder = OutputFolder(path.resolve())
    if folder.has_plan():
        progress = folder.progress()
        check_tracking_uri(uri := tracking_uri or _last_tracker(progress.index))
        with closing(TrackerProcess(folder, uri)) as tracker:
            return publish(folder, progress.verified(), tracker, anew=True)
    return _signed(_write_report(current_results(path)), folder)


def current_results(path: Path) -> Results:
    """Refuses tables that an edit to the study has outdated."""
    folder = OutputFolder(path.resolve())
    if folder.has_plan():
        last = folder.publication()
        if not last or last.plan != _plan_digest(folder.index()):
            raise InputError(
                f"{path} has no tables of its latest run yet: finish that run, "
                "or collect what is done with `gaitray report`."
            )
    results = Results(folder.path)
    if results.record and not (folder.path / "predictions.parquet").exists():
        raise InputError(
            f"{path} lacks predictions.parquet: `gaitray report` or `export` writes it."
        )
    return results


def _last_tracker(index: Index) -> str | None:
    """The plan keeps no password, but MLflow's own variable may hold the whole address."""
    usual = os.environ.get("MLFLOW_TRACKING_URI", "")
    return usual if without_password(usual) == index.tracking_uri else index.tracking_uri


def _publication(progress: Progress) -> Publication:
    index, plan = progress.index, _plan_digest(progress.index)
    done = sorted(index.results() & progress.stored)
    files = [(file.size, file.mtime_ns) for key in done if (file := progress.files.get(key))]
    stamp = digest([version("gaitray"), plan, done, index.failures])
    return Publication(plan=plan, done=len(done), stamp=stamp, files=digest(files), summary="")


def _has_products(folder: OutputFolder) -> bool:
    return all(map(folder.holds, _PRODUCTS))


def _plan_digest(index: Index) -> str:
    """Hashes what the tables describe. A new field of the record changes no older plan's hash."""
    if index.format == 1:
        described = as_format_1(index.record)
    else:
        described = index.record.model_dump_json(exclude={"provenance"}, exclude_defaults=True)
    return digest([described, index.source, index.samples, index.subjects, index.scores])


def _write_report(results: Results) -> str:
    from gaitray.report import write_report

    return write_report(results)


def _signed(summary: str, folder: OutputFolder) -> str:
    return f"{summary}\n\nReport: {folder.path / 'report.html'}"
