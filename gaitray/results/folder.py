"""A study's output folder: whose it is, and who is writing to it."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from gaitray import shipped
from gaitray.errors import DISK_FULL, InputError
from gaitray.files import PRIVATE, set_aside, write_text, written
from gaitray.results.index import INDEX, Index
from gaitray.results.progress import Progress
from gaitray.results.record import RECORD
from gaitray.store import Store

DATA_CHECK, CONTACT_SHEET = "data-check.csv", "contact-sheet.png"  # what `check` writes
# Tables that only some studies have, so a user's file may bear the name: how ours begin.
OPTIONAL = {"candidates.csv": b"model,scope,protocol,"} | dict.fromkeys(
    ("identification.csv", "models.csv", "curves.csv"), b"task,backbone,train_on,"
)
OPTIONAL["verdicts.csv"] = b"question,task,"
# What `export` hands out and MLflow keeps. None of it holds a picture or a model of a person.
# The study file is not among them: its paths and comments are the author's own.
_SHAREABLE = (
    *(RECORD, "predictions.parquet", "report.html"),
    *("cells.csv", "comparisons.csv", "restoration.csv", *OPTIONAL),
)


class Publication(BaseModel):
    """What the folder's tables were made from."""

    plan: str
    done: int
    stamp: str
    summary: str
    files: str = ""  # a hash of the stored files' sizes and times


@dataclass(frozen=True)
class OutputFolder:
    path: Path

    @property
    def private(self) -> Path:
        return self.path / PRIVATE

    @property
    def identity(self) -> str:
        """Tells this folder from others, on a shared tracker or store."""
        return (self.private / "identity").read_text()

    def user_of(self, index: Index) -> str:
        """Names this folder to its store. A copy of it may share an outside store, and diverge."""
        inside = not Path(index.store).is_absolute() and "://" not in index.store
        return self.identity if inside else f"{self.identity}-{zlib.crc32(bytes(self.path)):08x}"

    def store_location(self, given: str | Path | None) -> str:
        if given and "://" in str(given):
            return str(given)
        path = Path(given).resolve() if given else self.path / "store"
        return str(path.relative_to(self.path) if path.is_relative_to(self.path) else path)

    def store(self, location: str) -> Store:
        return Store(location if "://" in location else self.path.resolve() / location)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Locks the folder for one command. The system frees the lock when its holder dies."""
        if not (self.private / "identity").exists():
            checked = (DATA_CHECK, CONTACT_SHEET) if self.private.is_dir() else ()
            _require_empty(self.path, "--out", checked)
        _create(self.private, "--out")
        try:
            lock = FileLock(self.private / "run.lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another gaitray run is using {self.path}: wait for it, or choose another --out."
            ) from None
        with lock:
            if not (self.private / "identity").exists():
                write_text(self.private / "identity", uuid.uuid4().hex)
            yield

    def adopt(self, index: Index, named: bool) -> None:
        """Makes this the folder's plan, unless it would replace the results of another study.

        `named` is whether the user gave this folder, or it is only the default.
        """
        known, held = {index.source}, None
        with suppress(InputError):  # a run writes the plan anew
            known.add((held := self.index()).source)
        if held and not _continues(index, held, named):
            raise InputError(
                f"{self.path} holds the study '{held.record.name}' of {held.file}, and this is "
                f"'{index.record.name}' of {index.file}: choose another --out. To reuse finished "
                f"jobs, add --store {self.store(held.store).location}."
            )
        copy = self.path / "study.yaml"
        if index.file != copy:
            if copy.exists() and copy.read_bytes().decode(errors="replace") not in known:
                set_aside(copy)
            write_text(copy, index.source)
        self.save(index)

    def publishing(self) -> FileLock:
        """Locks the tables, the report and MLflow, which `report` writes as well as `run`."""
        return FileLock(self.private / "publish.lock")

    def publication(self) -> Publication | None:
        try:
            return Publication.model_validate_json((self.private / "receipt.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def note_publication(self, made: Publication | None) -> None:
        write_text(self.private / "receipt.json", made.model_dump_json() if made else "")

    def has_plan(self) -> bool:
        return (self.private / INDEX).exists()

    def save(self, index: Index) -> None:
        write_text(self.private / INDEX, index.model_dump_json())

    def index(self) -> Index:
        if not self.has_plan():
            raise InputError(f"{self.path} holds no run: give the --out folder of `gaitray run`.")
        try:
            return Index.model_validate_json((self.private / INDEX).read_bytes())
        except ValidationError:
            raise InputError(
                f"{self.private / INDEX} is damaged, or from a newer gaitray: `gaitray run` "
                "writes it anew and keeps all finished jobs."
            ) from None

    def progress(self) -> Progress:
        index = self.index()
        return Progress(index, self.store(index.store))

    def holds(self, name: str) -> bool:
        """Whether the folder has a file of this name that gaitray wrote."""
        with suppress(OSError), (self.path / name).open("rb") as file:
            return file.read(100).removeprefix(b"\xef\xbb\xbf").startswith(OPTIONAL.get(name, b""))
        return False

    def shareable(self) -> list[Path]:
        return [self.path / name for name in _SHAREABLE if self.holds(name)]

    def linked(self) -> list[Path]:
        """Lists the report's own tables and figures, to which its page links."""
        return [file for name in ("tables", "figures") for file in written(self.path / name)]

    def export(self, destination: Path) -> None:
        _require_empty(destination, "the destination")
        _create(destination, "the destination")
        for file in self.shareable():
            shutil.copyfile(file, destination / file.name)
        for file in self.linked():
            (destination / file.parent.name).mkdir(exist_ok=True)
            shutil.copyfile(file, destination / file.relative_to(self.path))


def _continues(new: Index, held: Index, named: bool) -> bool:
    """Whether `new` is the held study, perhaps edited or moved, and not a namesake."""
    if new.record.name != held.record.name:
        return False
    old, file = held.file, new.file
    if old is None or file is None or old == file:
        return True
    same_data = new.record.fingerprint == held.record.fingerprint
    moved = new.source == held.source or not (old.exists() or held.from_dict)
    with_folder = os.path.relpath(old, held.folder or "/") == os.path.relpath(file, new.folder)
    copied = old == shipped.STUDIES / file.name  # by `gaitray init`
    return (same_data and moved) or with_folder or copied or (named and old.parent == file.parent)


def _create(path: Path, what: str) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise
        raise InputError(f"Cannot create {path}: {error.strerror}. Change {what}.") from None


def _require_empty(path: Path, what: str, ours: tuple[str, ...] = ()) -> None:
    if path.is_file() or any(p.name not in (".DS_Store", PRIVATE, *ours) for p in path.glob("*")):
        raise InputError(f"{path} holds other files, which stay as they are: change {what}.")
