"""The commands that run jobs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gaitray import api
from gaitray.cli.exits import resumable
from gaitray.cli.options import (
    Address,
    Debug,
    FeatureGb,
    Folder,
    Gpus,
    Labels,
    Out,
    Pattern,
    Store,
    Study,
    TrackingUri,
    Workers,
)
from gaitray.errors import InputError
from gaitray.planning import FEATURE_GB
from gaitray.workflows.options import Options


def run(
    study: Study,
    out: Out = None,
    workers: Workers = None,
    gpus: Gpus = None,
    address: Address = None,
    store: Store = None,
    tracking_uri: TrackingUri = None,
    feature_gb: FeatureGb = FEATURE_GB,
    debug: Debug = False,
) -> None:
    """Run or resume a study."""
    with resumable():
        from gaitray.workflows import run as workflow

        options = Options(
            out=out,
            store=store,
            workers=workers,
            gpus=gpus,
            address=address,
            tracking_uri=tracking_uri,
            feature_gb=feature_gb,
            debug=debug,
        )
        _, summary = workflow.run(study, options)
    print(summary)


def plan(
    study: Study,
    out: Out = None,
    workers: Workers = None,
    store: Store = None,
    feature_gb: FeatureGb = FEATURE_GB,
) -> None:
    """Show what a run would do, and estimate its time and disk."""
    from gaitray.workflows.plan import preview

    print(preview(study, Options(out=out, store=store, workers=workers, feature_gb=feature_gb)))


def status(folder: Folder) -> None:
    """Show how far a study has come, what runs and what failed. Exits with 1 unless done."""
    from gaitray.results.activity import read_activity

    progress = api.status(folder)
    print(progress)
    if activity := read_activity(folder):
        print(activity)
    raise typer.Exit(0 if progress.done else 1)


def predict(
    study: Annotated[str, Argument(help="A study's output folder, or its file.")],
    cell: Annotated[str, Argument(help="A cell, such as task=gender,backbone=cnn.")],
    data: Annotated[Path, Argument(help="A GEI, a folder of them, or a manifest.")],
    table: Annotated[Path, Argument(metavar="CSV", help="A new file, for the predictions.")],
    labels: Labels = None,
    pattern: Pattern = None,
    occlude: Annotated[bool, Option("--occlude", help="Apply the cell's occlusion first.")] = False,
    out: Out = None,
    workers: Workers = None,
    gpus: Gpus = None,
    address: Address = None,
) -> None:
    """Fit one cell on all subjects, and apply it to new GEIs."""
    from gaitray.files import write_csv

    if table.exists():
        raise InputError(f"{table} exists already: name a new file.")
    with resumable():
        from gaitray.planning.new_data import NewData
        from gaitray.workflows import predict as workflow

        new = NewData(data, labels, pattern, occlude)
        options = Options(out=out, workers=workers, gpus=gpus, address=address)
        predicted = workflow.predict(study, cell, new, options, owns_process=True)
    write_csv(table, predicted.table)
    print(predicted)


def doctor(
    address: Address = None,
    store: Annotated[str | None, Option(help="A store that each node must reach.")] = None,
) -> None:
    """Try each node and GPU, and say what works and how fast. Exits with 1 if anything fails."""
    raise typer.Exit(0 if api.doctor(address=address, store=store) else 1)


COMMANDS: list = [run, plan, status, predict, doctor]
