"""Writing files so that a crash or a spreadsheet cannot corrupt them."""

from __future__ import annotations

import re
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

PARTIAL = ".partial"
PRIVATE = ".gaitray"  # marks a folder as our own output, which is never read as data
_LISTING = ".written"
# Spreadsheets run text that starts so. Apostrophes are escaped too, to keep this reversible.
_FORMULA = r"([=+\-@\t\r'])"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def file_stem(name: str) -> str:
    """A user's text as one harmless part of a path. Different texts stay different."""
    stem = re.sub(r"[^\w-]+", "_", name)[:60]
    return (
        stem if stem == name else f"{stem.strip('_')}-{zlib.crc32(name.encode()):08x}".lstrip("-")
    )


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def set_aside(path: Path) -> None:
    """Renames a user's file that stands where gaitray must write, to `NAME.yours-1.csv`."""
    names = (path.with_suffix(f".yours-{number}{path.suffix}") for number in count(1))
    path.rename(next(name for name in names if not name.exists()))


def renew(folder: Path, names: Iterable[str]) -> None:
    """Call before writing these files. It removes those of the last call, and nobody else's."""
    for file in written(folder):
        file.unlink()
    write_text(folder / _LISTING, "\n".join(names))


def written(folder: Path) -> list[Path]:
    """Lists the files that the last `renew` of this folder named, and then the list itself."""
    if not (listing := folder / _LISTING).exists():
        return []
    files = (folder / Path(name).name for name in listing.read_text("utf-8").splitlines())
    return [*filter(Path.is_file, files), listing]


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Text that a spreadsheet would run gets a leading apostrophe; `unescape` removes it."""
    write_text(path, csv_text(table))


def csv_text(table: pd.DataFrame, line_end: str = "\n") -> str:
    safe = table.astype(dict.fromkeys(table.select_dtypes("category"), object))
    safe = safe.replace(f"^{_FORMULA}", r"'\1", regex=True)
    safe.columns = safe.columns.astype(str).str.replace(f"^{_FORMULA}", r"'\1", regex=True)
    return safe.to_csv(index=False, lineterminator=line_end)


def unescape(table: pd.DataFrame) -> pd.DataFrame:
    return table.replace(f"^'{_FORMULA}", r"\1", regex=True)
