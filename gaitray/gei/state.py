"""What an output folder remembers, so that a second run does only what has changed."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from gaitray.errors import InputError
from gaitray.files import write_text
from gaitray.gei.sources import Source
from gaitray.gei.walk import Outcome, frame_path
from gaitray.images import list_names

FOLDER = ".prepared"
FORMAT = 1  # of a record; another is never read
METHOD = 2  # raise it whenever the same source would give other GEIs


def claim(out: Path) -> None:
    """Make `out` ours, unless it holds someone else's files or another format."""
    marker = out / FOLDER / "format"
    if marker.is_file():
        if marker.read_text().strip() != str(FORMAT):
            raise InputError(f"{out}: was prepared by another gaitray version; name a new folder.")
    elif out.exists() and (not out.is_dir() or list_names(out)):
        raise InputError(f"{out}: holds files that gaitray did not prepare; name a new folder.")
    try:
        write_text(marker, f"{FORMAT}\n")
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}).") from None


def stamp(path: Path | str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each frame costs more than the call)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def record_path(out: Path, source: Source, settings: object) -> Path:
    """Named by all that determines the source's outcome."""
    folder = str(source.path)
    files = [folder] if source.frames is None else [f"{folder}/{name}" for name in source.frames]
    described = [METHOD, settings, source.item, source.labels, source.frames, [*map(stamp, files)]]
    return out / FOLDER / f"{hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]}.json"


def save(record: Path, outcome: Outcome) -> None:
    write_text(record, json.dumps(asdict(outcome)))


def recall(out: Path, wanted: list[Path]) -> dict[Path, Outcome]:
    """The outcomes that still stand. Every other record is deleted, with its images."""
    standing, current = {}, set(wanted)
    for record in (out / FOLDER).glob("[!.]*.json"):
        with suppress(ValueError, TypeError):  # a damaged record is as good as none
            outcome = Outcome(**json.loads(record.read_text()))
            images = _images(out, outcome)
            if record in current and all(image.exists() for image in images):
                standing[record] = outcome
                continue
            _delete(images)
        record.unlink()
    return standing


def _images(out: Path, outcome: Outcome) -> list[Path]:
    names = [str(gei["path"]) for gei in outcome.geis]
    for gei, numbers in zip(outcome.geis, outcome.frames, strict=True):
        names += [frame_path(gei, number) for number in numbers]
    return [out / name for name in names]


def _delete(images: list[Path]) -> None:
    for image in images:
        image.unlink(missing_ok=True)
    for folder in {image.parent for image in images}:
        with suppress(OSError):
            os.removedirs(folder)  # stops at the first that holds anything, `out` at the latest
