"""An output folder's records, one for each source, so that a later run does only what is new."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from gaitray.errors import InputError
from gaitray.files import write_text
from gaitray.gei.sources import Source
from gaitray.gei.walk import SourceRecord
from gaitray.images import list_names

FOLDER = ".prepared"
FORMAT = 2  # of the records; `upgrade` reads format 1
METHOD = 4  # raise it whenever the same source would give other GEIs

Records = dict[str, SourceRecord]  # by key


def claim(out: Path) -> None:
    """Mark `out` as ours, unless it holds someone else's files or an unknown format."""
    marker = out / FOLDER / "format"
    if marker.is_file():
        if marker.read_text().strip() not in ("1", str(FORMAT)):
            raise InputError(f"{out}: was prepared by another gaitray version; name a new folder.")
    elif out.exists() and (not out.is_dir() or list_names(out)):
        raise InputError(f"{out}: holds files that gaitray did not prepare; name a new folder.")
    try:
        write_text(marker, f"{FORMAT}\n")
    except OSError as error:
        raise InputError(f"{out}: cannot be written ({error.strerror}).") from None


def stamp(path: Path | str) -> tuple[int, int] | None:
    """Return a file's size and time of modification."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each frame costs more than the call)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def record_key(source: Source, settings: object, method: int | None = None) -> str:
    """Hash all that determines what is made from a source."""
    stamps = [*map(stamp, source.files)]
    described = [method or METHOD, settings, source.item, source.labels, source.frames, stamps]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()[:24]


def read(out: Path) -> Records:
    """Read every record. A damaged one is as good as none."""
    records = {}
    for file in sorted((out / FOLDER).glob("[!.]*.json")):
        with suppress(ValueError, TypeError):
            records[file.stem] = SourceRecord(**json.loads(file.read_text()))
    return records


def save(out: Path, key: str, record: SourceRecord) -> None:
    write_text(out / FOLDER / f"{key}.json", json.dumps(vars(record)))


def forget(out: Path, key: str) -> None:
    (out / FOLDER / f"{key}.json").unlink(missing_ok=True)
