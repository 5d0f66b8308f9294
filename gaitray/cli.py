"""Arguments in, text out. Each command imports only what it needs."""

import atexit
import errno
import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from gaitray import api, shipped
from gaitray.errors import DISK_FULL, InputError, UnfinishedError
from gaitray.study import FEATURE_GB

app = typer.Typer(
    help="Distributed studies for gait research, with statistics that say what is real.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Study = Annotated[str, Argument(help="A study file, or the name of a shipped study.")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A study's output folder.")]
Data = Annotated[Path, Argument(help="A folder of GEIs, or a manifest.")]
Labels = Annotated[Path | None, Option(help="A table with a row for each subject.")]
Out = Annotated[Path | None, Option(help="The output folder; by default runs/NAME.")]
Store = Annotated[Path | None, Option(help="Where finished jobs are kept; by default OUT/store.")]
Workers = Annotated[
    int | None, Option(min=1, help="The most jobs at once; by default a core each.")
]
Gpus = Annotated[int | None, Option(min=0, help="The GPUs to use; by default all.")]
Address = Annotated[str | None, Option(help="A Ray cluster to join: HOST:PORT or auto.")]
FeatureGb = Annotated[float, Option(min=0, help="The disk budget for stored frozen features.")]

_BAD_PLACE = (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)
_RESUME = "Run the same command again to resume: finished jobs are kept."


@app.command()
def run(
    study: Study,
    out: Out = None,
    workers: Workers = None,
    gpus: Gpus = None,
    address: Address = None,
    store: Store = None,
    tracking_uri: Annotated[str | None, Option(help="An MLflow server to log to.")] = None,
    feature_gb: FeatureGb = FEATURE_GB,
) -> None:
    """Run or resume a study."""
    with _resumable():
        from gaitray import runner

        options = runner.Options(out, store, workers, gpus, address, tracking_uri, feature_gb)
        _, summary = runner.run(study, options)
    print(summary)


@app.command()
def plan(
    study: Study,
    out: Out = None,
    workers: Workers = None,
    store: Store = None,
    feature_gb: FeatureGb = FEATURE_GB,
) -> None:
    """Show what a run would do, and estimate its time and disk."""
    from gaitray import runner

    print(runner.preview(study, runner.Options(out, store, workers, feature_gb=feature_gb)))


@app.command()
def status(folder: Folder) -> None:
    """Show how far a study has come, and what failed. Exits with 1 unless it is done."""
    progress = api.status(folder)
    print(progress)
    raise typer.Exit(0 if progress.done else 1)


@app.command()
def report(folder: Folder) -> None:
    """Write the tables, the report and MLflow anew. A half-done study or an export will do."""
    print(api.write_report(folder))


@app.command()
def compare(
    folder: Folder,
    first: Annotated[
        str, Argument(help="A cell, such as task=gender,backbone=cnn,occlusion=head.")
    ],
    second: Annotated[str, Argument(help="What differs in the other, such as occlusion=clean.")],
) -> None:
    """Test the difference between two cells."""
    print(api.compare(folder, first, second))


@app.command()
def predict(
    study: Annotated[str, Argument(help="A study's output folder, or its file.")],
    cell: Annotated[str, Argument(help="A cell, such as task=gender,backbone=cnn.")],
    data: Annotated[Path, Argument(help="A GEI, a folder of them, or a manifest.")],
    table: Annotated[Path, Argument(metavar="CSV", help="A new file, for the predictions.")],
    labels: Labels = None,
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
    with _resumable():
        predicted = api.predict(
            study,
            cell,
            data,
            labels=labels,
            occlude=occlude,
            out=out,
            workers=workers,
            gpus=gpus,
            address=address,
        )
    write_csv(table, predicted.table)
    print(predicted)


@app.command()
def ui(folder: Folder, port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Open a study in the MLflow UI, on this machine only."""
    from gaitray.tracking.local import serve

    serve(folder.resolve(), port)


@app.command()
def export(
    folder: Folder, destination: Annotated[Path, Argument(metavar="DEST", help="A new folder.")]
) -> None:
    """Copy the predictions and provenance, to hand out. They hold no image or model."""
    api.export(folder, destination)
    print(f"Exported. `gaitray report {destination}` rebuilds every number from it.")


@app.command()
def init(name: Annotated[str, Argument(help=shipped.listing())]) -> None:
    """Copy a shipped file here, to edit."""
    print(f"Wrote {shipped.copy(name)}")


@app.command()
def check(
    data: Data,
    labels: Labels = None,
    out: Annotated[Path, Option(help="Where the list and the contact sheet go.")] = Path(
        "runs/check"
    ),
) -> None:
    """Show what a data set holds, and what is left out and why."""
    from gaitray.data import check, load
    from gaitray.files import PRIVATE

    dataset = load(data, labels=labels, cache=out / PRIVATE)
    findings = check.check(dataset)
    check.write_items(findings, out / "data-check.csv")
    check.contact_sheet(dataset, out / "contact-sheet.png")
    print(
        f"{check.summary(findings)}\nSee {out / 'data-check.csv'} and {out / 'contact-sheet.png'}"
    )


@app.command()
def prepare(
    source: Annotated[Path, Argument(help="Videos, or folders of silhouette frames.")],
    out: Annotated[Path, Argument(help="Where the GEIs and manifest.csv go.")],
    size: Annotated[int, Option(help="The side of each GEI, in pixels.")] = 64,
    segmenter: Literal["background", "deeplab"] = "background",
    weights: Annotated[
        Path | None, Option(help="DeepLabv3's weights, in place of a download.")
    ] = None,
    frames: Annotated[bool, Option("--frames", help="Keep the aligned frames too.")] = False,
    workers: Workers = None,
) -> None:
    """Turn videos or silhouette frames into GEIs and a manifest."""
    from gaitray import gei
    from gaitray.display import Display

    with _resumable(), Display().progress("Walks") as advance:
        summary = gei.prepare(
            source,
            out,
            size=size,
            segmenter=segmenter,
            weights=weights,
            keep_frames=frames,
            workers=workers,
            progress=advance,
        )
    print(summary)


@contextmanager
def _resumable() -> Iterator[None]:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script may have it ignored
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        print(f"Interrupted. {_RESUME}", file=sys.stderr)
        raise typer.Exit(130 if isinstance(stop, KeyboardInterrupt) else 143) from None


def main() -> None:
    # Most objects are libraries' and never garbage. Collecting them slows the start and the exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="gaitray")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except UnfinishedError as error:
        sys.exit(f"{error}\nNot finished. {_RESUME}")
    except OSError as error:
        if error.errno in DISK_FULL:
            sys.exit(f"The disk is full ({error}). Free some space.\nNot finished. {_RESUME}")
        if error.errno not in _BAD_PLACE or not error.filename:
            raise
        print(f"Error: {error.filename}: {error.strerror}. Choose another path.", file=sys.stderr)
        sys.exit(2)
