"""Frees the space of stored jobs that no study needs any more."""

from collections.abc import Callable
from pathlib import Path

from rich.filesize import decimal

from gaitray.results.folder import OutputFolder
from gaitray.store.usage import record_use, unneeded, users


def clean(path: Path, dry_run: bool, unrecorded: bool, tell: Callable[[str], None]) -> int:
    """Says what no study of the folder's store needs, and removes it. Returns the bytes."""
    folder = OutputFolder(path.resolve())
    index = folder.index()
    store = folder.store(index.store)
    with folder.claimed():
        if not {folder.user_of(index)} <= users(store).keys():  # it has moved, or is of format 1
            record_use(store, folder.user_of(index), str(folder.path), index.jobs)
        files, old = unneeded(store)
        files += old if unrecorded else []
        size = sum(file.size for file in files)
        tell(f"The store {store.location} serves:")
        for user, label in users(store).items():
            tell(f"  {label} (to give up its jobs, delete studies/{user}.json there)")
        tell(f"Stored files that none of them needs: {len(files):,}, of {decimal(size)}.")
        if old and not unrecorded:
            tell(
                f"{len(old):,} more, of {decimal(sum(file.size for file in old))}, are kept: "
                "gaitray 0.1 made them, and did not record which studies use a store. "
                "If every such study is listed above, add --unrecorded."
            )
        if not dry_run:
            for file in files:
                store.delete(file)
            tell(f"Removed {decimal(size)}.")
    return size
