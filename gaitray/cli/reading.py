"""The commands on a study's results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gaitray import api
from gaitray.cli.options import Folder, TrackingUri
from gaitray.errors import InputError


def report(folder: Folder, tracking_uri: TrackingUri = None) -> None:
    """Write the tables, the report and MLflow anew. A half-done study or an export will do."""
    print(api.write_report(folder, tracking_uri=tracking_uri))


def compare(
    folder: Folder,
    first: Annotated[
        str, Argument(help="A cell, such as task=gender,backbone=cnn,occlusion=head.")
    ],
    second: Annotated[
        str | None, Argument(help="What differs in the other, such as occlusion=clean.")
    ] = None,
    other: Annotated[
        Path | None, Option(metavar="DIR", help="Another study, which holds the second cell.")
    ] = None,
) -> None:
    """Test the difference between two cells, of one study or of two."""
    if second is None and other is None:
        raise InputError("Name a second cell, such as occlusion=clean, or a study with --other.")
    print(api.compare(folder, first, second, other=other))


def ui(
    folder: Folder, port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000
) -> None:
    """Open a study in the MLflow UI, even while it runs. Only this machine can reach it."""
    from gaitray.tracking.ui import serve

    serve(folder.resolve(), port)


def export(
    folder: Folder, destination: Annotated[Path, Argument(metavar="DEST", help="A new folder.")]
) -> None:
    """Copy the predictions and provenance, to hand out. They hold no image or model."""
    api.export(folder, destination)
    print(f"Exported. `gaitray report {destination}` rebuilds every number from it.")


def clean(
    folder: Folder,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would go.")] = False,
    unrecorded: Annotated[
        bool, Option("--unrecorded", help="Also remove unneeded jobs that gaitray 0.1 made.")
    ] = False,
) -> None:
    """Remove the stored jobs that no study of this folder's store needs."""
    api.clean(folder, dry_run=dry_run, unrecorded=unrecorded)


COMMANDS = [report, compare, ui, export, clean]
