"""The commands that come before a study."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gaitray import shipped
from gaitray.cli.exits import resumable
from gaitray.cli.options import (
    Labels,
    Pattern,
    Workers,
)
from gaitray.errors import InputError


def init(name: Annotated[str, Argument(help=shipped.listing())]) -> None:
    """Copy a shipped file here, to edit."""
    for file in shipped.copy(name):
        print(f"Wrote {file}")


def check(
    data: Annotated[Path, Argument(help="A folder of GEIs, or a manifest.")],
    labels: Labels = None,
    pattern: Pattern = None,
    out: Annotated[Path, Option(help="Where the list and the contact sheet go.")] = Path(
        "runs/check"
    ),
) -> None:
    """Show what a data set holds, and what is left out and why."""
    from gaitray.data import check, load
    from gaitray.files import PRIVATE
    from gaitray.results.folder import CONTACT_SHEET, DATA_CHECK

    items, sheet = out / DATA_CHECK, out / CONTACT_SHEET
    if not (out / PRIVATE).is_dir() and (items.exists() or sheet.exists()):
        raise InputError(f"{out} holds a {items.name} or {sheet.name} of yours: change --out.")
    dataset = load(data, labels=labels, pattern=pattern, cache=out / PRIVATE)
    findings = check.check(dataset)
    check.write_items(findings, items)
    check.contact_sheet(dataset, sheet)
    print(f"{check.summary(findings)}\nSee {items} and {sheet}")


def prepare(
    source: Annotated[Path, Argument(help="Videos, or folders of silhouette frames.")],
    out: Annotated[Path, Argument(help="Where the GEIs and manifest.csv go.")],
    pattern: Pattern = None,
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

    with resumable(), Display().progress("Walks") as advance:
        summary = gei.prepare(
            source,
            out,
            pattern=pattern,
            size=size,
            segmenter=segmenter,
            weights=weights,
            keep_frames=frames,
            workers=workers,
            progress=advance,
        )
    print(summary)


COMMANDS = [init, check, prepare]
