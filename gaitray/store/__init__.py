"""The record of all finished work: one file a job, named by the job's key."""

import time
import uuid
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from pyarrow import fs

from gaitray.errors import DISK_FULL, InputError, UnfinishedError
from gaitray.files import PARTIAL
from gaitray.store.encoding import Output, Reader, encode
from gaitray.store.filesystems import aws_variables, filesystem

__all__ = ["DamagedError", "Output", "Store"]

VISIBLE_SECONDS = 75  # NFS may deny for a minute that another node's new file exists
JOBS, _SUFFIX = "v1", ".safetensors"


class DamagedError(UnfinishedError):
    """A stored file is not what was written. The next run makes it again."""


class Store:
    """Files in a folder or a bucket. Each appears whole or not at all."""

    def __init__(self, location: str | Path) -> None:
        self.location, self._variables = str(location), aws_variables()

    @property
    def is_local(self) -> bool:
        return "://" not in self.location

    def jobs(self) -> dict[str, fs.FileInfo]:
        """Lists the stored outputs by key, in bulk. It does not look inside them."""
        found = ((file.base_name, file) for file in self.files(JOBS))
        return {name.removesuffix(_SUFFIX): file for name, file in found if name.endswith(_SUFFIX)}

    def has(self, key: str) -> bool:
        """Whether an output is there and intact. This reads all of it."""
        try:
            with self._reader(key, patience=0) as reader:
                reader.arrays("")
        except DamagedError:
            return False
        return True

    def intact(self, keys: Iterable[str]) -> list[str]:
        """Returns those of the keys that the store `has`."""
        keys = list(keys)
        with ThreadPoolExecutor(1 if self.is_local else 8) as pool:
            return [key for key, has in zip(keys, pool.map(self.has, keys), strict=True) if has]

    def save(self, key: str, output: Output) -> None:
        self.write(_name(key), encode(key, output))

    def load(self, key: str, prefix: str = "") -> Output:
        """Reads a finished job's notes, and its arrays whose names start with `prefix`."""
        with self._reader(key, VISIBLE_SECONDS) as reader:
            return Output(reader.arrays(prefix), reader.notes)

    def notes(self, key: str) -> dict:
        with self._reader(key, VISIBLE_SECONDS) as reader:
            return reader.notes

    def format_of(self, key: str) -> int:
        with self._reader(key, patience=0) as reader:
            return reader.format

    def remove(self, key: str) -> None:
        self.delete(fs.FileInfo(self._locate(_name(key))[1]))

    def files(self, folder: str) -> list[fs.FileInfo]:
        """Lists the files under a folder of the store."""
        with self.explaining_errors():
            files, path = self._locate(folder)
            found = files.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=True))
        return [file for file in found if file.is_file]

    def read(self, file: fs.FileInfo) -> bytes:
        with self._locate("")[0].open_input_stream(file.path, compression=None) as stream:
            return stream.read()

    def write(self, name: str, data: bytes) -> None:
        files, path = self._locate(name)
        # A bucket shows a file only once it is whole. A folder needs it renamed into place.
        scratch = f"{path}.{uuid.uuid4().hex}{PARTIAL}" if self.is_local else path
        try:
            if self.is_local:
                files.create_dir(path.rpartition("/")[0])
            with files.open_output_stream(scratch, compression=None) as stream:
                stream.write(data)
            if self.is_local:
                files.move(scratch, path)
        finally:
            if self.is_local:
                Path(scratch).unlink(missing_ok=True)

    def delete(self, file: fs.FileInfo) -> None:
        with suppress(FileNotFoundError):
            self._locate("")[0].delete_file(file.path)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno in DISK_FULL:
                raise
            cure = "--store" if self.is_local else "the bucket's name and the AWS_* variables"
            raise InputError(
                f"Cannot use the store {self.location}: {error} Check {cure}."
            ) from None

    def _locate(self, name: str) -> tuple[fs.FileSystem, str]:
        files, root = filesystem(self.location, self._variables)
        return files, f"{root}/{name}"

    @contextmanager
    def _reader(self, key: str, patience: float) -> Iterator[Reader]:
        (files, path), deadline = self._locate(_name(key)), time.monotonic() + patience
        while True:
            with suppress(FileNotFoundError):
                file = files.open_input_file(path)
                break
            if time.monotonic() >= deadline:
                raise DamagedError(f"{path} is missing from the store.")
            time.sleep(0.5)
        with file:
            try:
                yield Reader(key, file.size(), file.read_at)
            except Reader.ERRORS:
                raise DamagedError(f"{path} is damaged.") from None


def _name(key: str) -> str:
    return f"{JOBS}/{key[:2]}/{key}{_SUFFIX}"
