"""Adding to an output folder without losing anything that it holds."""

import filecmp
import os
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gaitray.errors import InputError
from gaitray.gei import state
from gaitray.gei.sources import Source
from gaitray.gei.tables import remove_tables
from gaitray.gei.walk import SourceRecord, gei_stem
from gaitray.images import read_grey

REPLACED = "replaced"  # where a GEI goes when its files, or the method, have changed
_PASS = re.compile(r"(-pass\d+)?\.png$")


class OutputFolder:
    """An output folder during one run. `sources` are this run's, by the key of their record."""

    def __init__(self, out: Path, records: state.Records, sources: dict[str, Source]) -> None:
        self.out, self.records, self.sources = out, records, sources
        self.set_aside = 0  # GEIs moved to REPLACED
        self.todo = {key: one for key, one in sources.items() if not self._is_whole(key)}
        self._older: dict[str, list[str]] = {}  # for each to do, the records that it replaces
        shutil.rmtree(out / state.FOLDER / "new", ignore_errors=True)

    def plan(self, size: int) -> None:
        """Find what each source replaces, or refuse before any work is done."""
        for key, source in self.sources.items():
            if (old := self.records.get(key)) and old.origin != source.origin:
                if old.content != source.content and (old := self._existing(key)).geis:
                    raise self._clash(source, old)  # though names, sizes and times are the same
                self._save(key, old)  # it has moved
        others = {
            key: self._existing(key)
            for key in self.records
            if self.todo and (key in self.todo or key not in self.sources)
        }
        index: dict[str, list[str]] = defaultdict(list)
        for key, old in others.items():
            for name in old.origin, old.content, *walk_names(old):
                index[name].append(key)
        for key, source in self.todo.items() if others else ():
            # The same files, or the same recording under a name that it no longer has.
            older = [*index[source.origin], *([key] if key in others else [])]
            older += [k for k in index[source.content] if not Path(others[k].origin).exists()]
            for other in index[gei_stem(source).casefold()]:
                if other not in older and others[other].content != source.content:
                    raise self._clash(source, others[other])
                older.append(other)
            self._older[key] = older
        replaced = {key for older in self._older.values() for key in older}
        staying = [others[key] for key in sorted(others.keys() - replaced) if others[key].geis]
        if outdated := [old.geis[0] for old in staying if old.method != state.METHOD]:
            raise InputError(
                f"{self.out}: holds GEIs that an earlier gaitray aligned in another way, and that "
                f"this source cannot make again, such as {outdated[0]['path']}. No GEI was "
                "changed. Prepare each source into a new folder."
            )
        if staying and (side := len(read_grey(self.out / staying[0].images(0)[0]))) != size:
            raise InputError(
                f"{self.out}: holds GEIs of {side} pixels that this source cannot make again. "
                f"Add to them with --size {side}, or name a new folder."
            )

    def staging(self, key: str) -> Path:
        """Choose where a source's images are written: in place only if nothing can be there."""
        stem = self.out / gei_stem(self.sources[key])
        taken = any(Path(f"{stem}{end}.png").exists() for end in ("", "-pass1", "-pass2"))
        return self.out / state.FOLDER / "new" / key if taken or self._older.get(key) else self.out

    def add(self, key: str, record: SourceRecord, staging: Path) -> None:
        """Put a source's new images in place of its older ones, which stay if it gave none."""
        record.method = state.METHOD
        for older in dict.fromkeys(self._older.get(key, ())):
            if (old := self.records.get(older)) is None:
                continue
            alike = old.method == record.method  # if not, it may neither stay nor be deleted
            if record.geis or not alike or not any(gei["cycle_frames"] for gei in old.geis):
                remade = alike and old.content == self.sources[key].content
                self._remove(older, staging, remade=remade)
        if staging != self.out:
            for index in range(len(record.geis)):
                self._clear(record.images(index), key, staging)  # what no record knows of
                for name in record.images(index):
                    _move(staging / name, self.out / name)
            shutil.rmtree(staging, ignore_errors=True)
        self._save(key, record)

    def earlier(self) -> list[SourceRecord]:
        """List what other sources gave, less the GEIs that the user has deleted."""
        kept = [self._existing(key) for key in self.records if key not in self.sources]
        kept = [old for old in kept if old.geis or (old.origin and Path(old.origin).exists())]
        return sorted(kept, key=lambda old: old.origin or str(old.geis[0]["path"]))

    def _save(self, key: str, record: SourceRecord) -> None:
        record.origin, record.content = self.sources[key].origin, self.sources[key].content
        self.records[key] = record
        state.save(self.out, key, record)

    def _is_whole(self, key: str) -> bool:
        old = self.records.get(key)
        return old is not None and all(
            (self.out / name).exists() for i in range(len(old.geis)) for name in old.images(i)
        )

    def _existing(self, key: str) -> SourceRecord:
        old = self.records[key]
        there = [i for i, gei in enumerate(old.geis) if (self.out / str(gei["path"])).exists()]
        return replace(
            old, geis=[old.geis[i] for i in there], frames=[old.frames[i] for i in there]
        )

    def _remove(self, key: str, staging: Path, *, remade: bool) -> None:
        old = self.records.pop(key)
        for index in range(len(old.geis)):
            remove_tables(self.out)  # until the run ends, they would list what is gone
            self._clear(old.images(index), key, staging, remade=remade)
        state.forget(self.out, key)

    def _clear(self, names: list[str], key: str, staging: Path, *, remade: bool = False) -> None:
        """Delete a GEI and its frames if they have been made again; otherwise set them aside."""
        gei, new = self.out / names[0], staging / names[0]
        keep = gei.exists() and not (remade or (new.exists() and filecmp.cmp(gei, new, False)))
        self.set_aside += keep
        for name in names:
            with suppress(FileNotFoundError):
                if keep:
                    _move(self.out / name, self.out / REPLACED / key[:8] / name)
                else:
                    (self.out / name).unlink()
        for folder in {(self.out / name).parent for name in names}:
            with suppress(OSError):
                os.removedirs(folder)  # stops at the first that holds anything, `out` at the latest

    def _clash(self, source: Source, old: SourceRecord) -> InputError:
        subject, walk = source.walk
        return InputError(
            f"{self.out / str(old.geis[0]['path'])}: is walk '{walk}' of subject '{subject}', made "
            f"from {old.origin or 'other files'}, and {source.path} has the same names. No GEI was "
            "changed. Rename the new walk, name a new folder, or delete that GEI to replace it."
        )


def walk_names(record: SourceRecord) -> set[str]:
    """Give each `gei_stem` that would overwrite these GEIs, on a disk that ignores case too."""
    paths = [str(gei["path"]).casefold() for gei in record.geis]
    return {name for path in paths for name in (_PASS.sub("", path), path.removesuffix(".png"))}


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
