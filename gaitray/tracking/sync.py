"""Brings a folder's runs in line with what they should be, whatever state they were left in."""

import sqlite3
import uuid
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gaitray.files import atomic
from gaitray.tracking import local
from gaitray.tracking.backend import Backend, Edit
from gaitray.tracking.changes import FORMER, ORIGIN, key_of_logged, now, retire, revise
from gaitray.tracking.client import configure, connect, is_server, patiently
from gaitray.tracking.run import DIGEST, HOLDS, KEY, KILLED, RUNNING, Change, Logged, Run
from gaitray.tracking.server import Server
from gaitray.uris import credentials, with_credentials

BATCH = 50  # runs that are built and written at once


class _Known(NamedTuple):
    """What tells whether a logged run needs a change."""

    id: str
    status: str
    digest: str
    origin: str = ""
    deleted: bool = False


class Tracker:
    """A folder's runs, by their keys. It must be their only writer."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._runs: dict[str, _Known] = {}
        self._spare: list[_Known] = []  # other runs under the same keys
        ranked = [(_rank(run), key_of_logged(run), _known(run)) for run in backend.listed()]
        for _, key, known in sorted(ranked):
            if self._runs.setdefault(key, known) is not known and not known.deleted:
                self._spare.append(known)

    def id_of(self, key: str) -> str:
        return self._runs[key].id

    def has(self, key: str) -> bool:
        """Whether the study's views show a run of this key."""
        return key in self._runs and self._runs[key].digest != FORMER

    def count(self) -> int:
        """Counts the runs that are not deleted."""
        return len(self._spare) + sum(not known.deleted for known in self._runs.values())

    def put(self, runs: Iterable[Run]) -> set[str]:
        """Creates or updates these runs, and returns their keys."""
        keys, rest = set[str](), iter(runs)
        while batch := {run.key: run for run in islice(rest, BATCH)}:
            keys |= batch.keys()
            self._write({key: run for key, run in batch.items() if not self._shows(key, run)})
        return keys

    def retire_all_but(self, keys: set[str]) -> None:
        for key, known in self._runs.items():
            if key not in keys:
                self._runs[key] = known._replace(digest=FORMER) if self._retire(known) else known
        self._spare = [k._replace(digest=FORMER) if self._retire(k) else k for k in self._spare]

    def stop_running(self) -> None:
        """Marks the runs that say RUNNING as KILLED."""
        running = [known.id for known in self._runs.values() if known.status == RUNNING]
        self.backend.apply([(id, lambda _: Change(status=KILLED, end=now())) for id in running])

    def note_holding(self, key: str, stamp: str | None) -> None:
        """Says on the study's run which results the tracker holds, or that it is changing."""
        tags = {HOLDS: stamp and local.holding(stamp, self.count())}

        def change(logged: Logged) -> Change:
            return Change(status=logged.status, tags=tags if stamp or HOLDS in logged.tags else {})

        if key in self._runs and not self._runs[key].deleted:
            self.backend.apply([(self.id_of(key), change)])

    def holds(self, key: str, stamp: str) -> bool:
        """Whether the study's run has the artifacts of these results."""
        if key not in self._runs or self._runs[key].deleted:
            return False
        tags = patiently(self.backend.client.get_run, self.id_of(key)).data.tags
        return tags.get(HOLDS, "").startswith(local.holding(stamp, ""))

    def _shows(self, key: str, run: Run) -> bool:
        known = self._runs.get(key)
        return bool(known and known[1:] == (run.status, run.digest, run.origin, False))

    def _write(self, runs: dict[str, Run]) -> None:
        backend, edits = self.backend, list[Edit]()
        for key, run in runs.items():
            known = self._runs.get(key)
            if known and known.origin != run.origin and not backend.rewritable:
                self._retire(known)
                self._spare += [known._replace(digest=FORMER)] * (not known.deleted)
                known = None
            change = partial(revise, run, backend.owner, backend.rewritable)
            edits.append((known.id if known else "", change))
        ids = backend.apply(edits) if edits else []
        for (key, run), run_id in zip(runs.items(), ids, strict=True):
            self._runs[key] = _Known(run_id, run.status, run.digest, run.origin)

    def _retire(self, known: _Known) -> bool:
        if known.deleted or (known.digest == FORMER and known.status != RUNNING):
            return False
        return bool(self.backend.apply([(known.id, retire)]))


def open_tracker(folder: Path, uri: str | None, name: str, owner: str) -> Tracker:
    """Opens the experiment `name` at `uri`, or else in the folder's database."""
    if uri and is_server(uri):
        return Tracker(Server(connect(uri), name, owner, None))
    configure()
    from gaitray.tracking.database import Database

    if uri is None:
        if not (folder / local.DATABASE).exists():
            _create(folder / local.DATABASE)
        local.follow_move(folder)
        uri = local.local_uri(folder / local.DATABASE)
    elif any(login := credentials(uri)):
        uri = with_credentials(uri, *login)
    return Tracker(Database(uri, name, owner, local.artifact_root(folder)))


def _create(database: Path) -> None:
    """Made in memory: MLflow's migrations sync the disk a thousand times, and are not atomic."""
    memory = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    with closing(sqlite3.connect(memory, uri=True)) as made, atomic(database) as scratch:
        connect(f"sqlite:///{memory}&uri=true").search_experiments()
        made.execute("vacuum into ?", [str(scratch)])


def _rank(run: Logged) -> tuple[bool, bool, bool, int]:
    """Orders the runs that claim one key. The first stands for it."""
    return run.deleted, run.tags.get(DIGEST) == FORMER, KEY not in run.tags, -run.start


def _known(run: Logged) -> _Known:
    digest, origin = (run.tags.get(name, "") for name in (DIGEST, ORIGIN))
    return _Known(run.id, run.status, digest, origin, run.deleted)
