"""From the store to its views: the tables, the report and MLflow."""

from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from gaitray.errors import InputError
from gaitray.publisher.scribe import Scribe
from gaitray.study.collect import collect
from gaitray.study.folder import Folder, Receipt
from gaitray.study.index import Index, Progress
from gaitray.study.keys import digest
from gaitray.study.results import Results

_PRODUCTS = ("predictions.parquet", "cells.csv", "comparisons.csv", "report.html")


def publish(folder: Folder, progress: Progress, scribe: Scribe, *, anew: bool = False) -> str:
    """Returns the summary of the findings. Unless `anew`, what is up to date is left alone."""
    index, plan = progress.index, _plan_digest(progress.index)
    done = sorted(index.results() - progress.missing.keys())
    stamp = digest([version("gaitray"), plan, done, index.failures])
    with folder.publishing():
        last = folder.receipt()
        whole = all((folder.path / name).exists() for name in _PRODUCTS)
        if last and whole and last.plan == plan and last.done > len(done):
            # The store is absent or damaged, so the tables hold more than it does.
            with scribe.logging_after(last.stamp):
                return _signed(_write_report(Results(folder.path)), folder)
        with scribe.logging_after(stamp):
            if not last or last.stamp != stamp or anew or not whole:
                folder.issue(None)
                summary = _write_report(collect(progress, folder.path))
                last = Receipt(plan=plan, done=len(done), stamp=stamp, summary=summary)
                folder.issue(last)
    return _signed(last.summary, folder)


def report(path: Path) -> str:
    """Of a run, finished or not, or of an export."""
    folder = Folder(path.resolve())
    if folder.has_plan():
        progress = folder.progress()
        with closing(Scribe(folder, progress.index.tracking_uri)) as scribe:
            return publish(folder, progress, scribe, anew=True)
    return _signed(_write_report(current_results(path)), folder)


def current_results(path: Path) -> Results:
    """Refuses tables that an edit to the study has outdated."""
    folder = Folder(path.resolve())
    if folder.has_plan():
        last = folder.receipt()
        if not last or last.plan != _plan_digest(folder.progress().index):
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


def _plan_digest(index: Index) -> str:
    described = index.record.model_dump_json(exclude={"provenance"})
    return digest([described, index.source, index.samples, index.subjects, index.scores])


def _write_report(results: Results) -> str:
    from gaitray.report import write_report

    return write_report(results)


def _signed(summary: str, folder: Folder) -> str:
    return f"{summary}\n\nReport: {folder.path / 'report.html'}"
