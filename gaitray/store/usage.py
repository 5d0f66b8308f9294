"""Which studies use a store, and so which of its files may go."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress

from pyarrow.fs import FileInfo

from gaitray.errors import InputError
from gaitray.files import PARTIAL
from gaitray.store import JOBS, DamagedError, Store

FORMAT = 1
_STUDIES = "studies"
_ABANDONED_SECONDS = 86_400  # a half-written file that is younger may still be being written


def record_use(store: Store, user: str, label: str, keys: Iterable[str]) -> None:
    """Notes the keys that a study needs. Call it before counting on any of them."""
    use = {"format": FORMAT, "label": label, "keys": sorted(keys)}
    with store.explaining_errors():
        store.write(f"{_STUDIES}/{user}.json", json.dumps(use).encode())


def users(store: Store) -> dict[str, str]:
    """Returns the label of each study that uses the store."""
    return {user: use["label"] for user, use in _uses(store).items()}


def unneeded(store: Store) -> tuple[list[FileInfo], list[FileInfo]]:
    """Lists the files that no study needs; and apart, those that a study of format 1 may."""
    files = store.files(JOBS)  # first, so that a study which starts meanwhile loses nothing
    needed = {key for use in _uses(store).values() for key in use["keys"]}
    free: list[FileInfo] = []
    old: list[FileInfo] = []
    for file in files:
        if PARTIAL in file.base_name:
            free += [file] * (time.time() - file.mtime_ns / 1e9 > _ABANDONED_SECONDS)
        elif file.extension == "safetensors" and file.base_name.partition(".")[0] not in needed:
            group = free
            with suppress(DamagedError):
                group = old if store.format_of(file.base_name.rpartition(".")[0]) == 1 else free
            group.append(file)
    return free, old


def _uses(store: Store) -> dict[str, dict]:
    uses = {}
    for file in store.files(_STUDIES):
        if file.extension == "json" and not file.base_name.startswith("."):
            with suppress(ValueError, KeyError, TypeError):
                if (use := json.loads(store.read(file)))["format"] == FORMAT:
                    uses[file.base_name.removesuffix(".json")] = use
                    continue
            raise InputError(
                f"{file.path} is damaged or too new: run its study, to write it again."
            )
    return uses
