"""A study's output folder: whose it is, and who is writing to it."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from gaitray.errors import DISK_FULL, InputError
from gaitray.files import PRIVATE, write_text
from gaitray.study.index import INDEX, Index, Progress
from gaitray.study.record import RECORD
from gaitray.study.store import Store

# What `export` hands out and MLflow keeps. None of it holds a picture or a model of a person.
# The study file is not among them: its paths and comments are the author's own.
SHAREABLE = (
    RECORD,
    "predictions.parquet",
    "cells.csv",
    "comparisons.csv",
    "restoration.csv",
    "identification.csv",
    "candidates.csv",
    "report.html",
)


class Receipt(BaseModel):
    """What the folder's tables were made from."""

    plan: str
    done: int
    stamp: str
    summary: str


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def private(self) -> Path:
        return self.path / PRIVATE

    @property
    def identity(self) -> str:
        """Tells this folder's runs from others' on a shared tracking server."""
        return (self.private / "identity").read_text()

    @contextmanager
    def claimed(self, name: str) -> Iterator[None]:
        """Held by one `run` at a time. The system frees the lock when its holder dies."""
        if not self.private.is_dir():
            _require_empty(self.path, "--out")
        _create(self.private, "--out")
        try:
            lock = FileLock(self.private / "run.lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another gaitray run is using {self.path}: wait for it, or choose another --out."
            ) from None
        with lock:
            if (held := self._held_name()) not in (None, name):
                raise InputError(
                    f"{self.path} holds the study '{held}', not '{name}': choose another --out. "
                    "To share finished jobs, give both the same --store."
                )
            if not (self.private / "identity").exists():
                write_text(self.private / "identity", uuid.uuid4().hex)
            yield

    def publishing(self) -> FileLock:
        """Held while the tables, the report and MLflow are written, which `report` does too."""
        return FileLock(self.private / "publish.lock")

    def receipt(self) -> Receipt | None:
        try:
            return Receipt.model_validate_json((self.private / "receipt.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def issue(self, receipt: Receipt | None) -> None:
        write_text(self.private / "receipt.json", receipt.model_dump_json() if receipt else "")

    def _held_name(self) -> str | None:
        try:
            return self.progress().index.record.name
        except InputError:  # a run writes the plan anew
            return None

    def has_plan(self) -> bool:
        return (self.private / INDEX).exists()

    def save(self, index: Index) -> None:
        write_text(self.private / INDEX, index.model_dump_json())

    def progress(self) -> Progress:
        if not self.has_plan():
            raise InputError(f"{self.path} holds no run: give the --out folder of `gaitray run`.")
        try:
            index = Index.model_validate_json((self.private / INDEX).read_bytes())
        except ValidationError:
            raise InputError(
                f"{self.private / INDEX} is damaged, or from a newer gaitray: `gaitray run` "
                "writes it anew and keeps all finished jobs."
            ) from None
        return Progress(index, Store(self.path / index.store))

    def export(self, destination: Path) -> None:
        _require_empty(destination, "the destination")
        _create(destination, "the destination")
        for name in SHAREABLE:
            if (self.path / name).exists():
                shutil.copyfile(self.path / name, destination / name)


def _create(path: Path, what: str) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in DISK_FULL:
            raise
        raise InputError(f"Cannot create {path}: {error.strerror}. Change {what}.") from None


def _require_empty(path: Path, what: str) -> None:
    if path.is_file() or any(p.name not in (".DS_Store", PRIVATE) for p in path.glob("*")):
        raise InputError(f"{path} holds other files, which stay as they are: change {what}.")
