"""The files of the study's run: what `export` copies, and the report's tables and figures."""

import tempfile
from pathlib import Path
from typing import Any

from gaitray.results.folder import OPTIONAL, OutputFolder
from gaitray.tracking.client import is_refusal, patiently

LISTING = ".written"  # names the run's files that are gaitray's


def upload(client: Any, run_id: str, folder: OutputFolder) -> None:
    """Replaces gaitray's files on a run. A user's own stay where they are, on either side."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    address = patiently(client.get_run, run_id).info.artifact_uri
    there = get_artifact_repository(address, tracking_uri=client.tracking_uri)
    ours = folder.shareable() + folder.linked()
    files = {file.relative_to(folder.path).as_posix(): file for file in ours}
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        held = {file.path for file in patiently(there.list_artifacts)}
        if LISTING in held:
            before = _lines(Path(patiently(there.download_artifacts, LISTING, temporary)))
        else:
            before = [name for name in OPTIONAL if name in held]  # as format 1 left them
        for name in set(before) - files.keys():
            _remove(there, name, scratch)
        (scratch / LISTING).write_text("\n".join(files), "utf-8")
        for name, file in ({LISTING: scratch / LISTING} | files).items():
            _put(there, name, file)


def _remove(there: Any, name: str, scratch: Path) -> None:
    """Empties an outdated file, which takes no right to delete, and removes it if it may."""
    empty = scratch / Path(name).name
    empty.write_bytes(b"")
    _put(there, name, empty)
    try:
        patiently(there.delete_artifacts, name)
    except Exception as error:
        if not is_refusal(error):
            raise


def _put(there: Any, name: str, file: Path) -> None:
    patiently(there.log_artifact, str(file), name.rpartition("/")[0] or None)


def _lines(file: Path) -> list[str]:
    return [line for line in file.read_text("utf-8").splitlines() if line]
