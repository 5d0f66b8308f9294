"""The driver's end of the process that writes to MLflow. Nothing here waits during a sweep."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from queue import SimpleQueue

from gaitray.cluster.events import Done, Event, Failed, Started
from gaitray.errors import UnfinishedError
from gaitray.results.folder import OutputFolder, Publication
from gaitray.tracking import local

STOP_SECONDS = 15  # that the writer has, once the driver is gone, to mark its runs as killed


class TrackerProcess:
    """Starts the writer only when there is something to write, and ends it on `close`."""

    def __init__(
        self, folder: OutputFolder, uri: str | None, tell: Callable[[str], None] = print
    ) -> None:
        self._folder, self._uri, self._tell = folder, uri, tell
        self._process: subprocess.Popen[str] | None = None
        self._outbox: SimpleQueue[object] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._problem, self._locks = "MLflow could not be brought up to date.", ExitStack()
        local.stop_abandoned_runs(folder.path)

    def before_sweep(self) -> None:
        """Takes over the tracker. MLflow takes seconds to load, so call this early."""
        with self._folder.publishing():  # a `report` that is writing to it ends first
            self._locks.enter_context(local.sweep_lock(self._folder.path))
        self._start()

    def follow(self, stored: Iterable[str]) -> None:
        """Has the folder's plan logged, given the keys of the jobs that are done."""
        self._outbox.put(["follow", list(stored)])

    def __call__(self, event: Event) -> None:
        if isinstance(event, Started):
            self._outbox.put(["started", event.key, time.time()])
        elif isinstance(event, Done):
            self._outbox.put(["done", event.key])
        elif isinstance(event, Failed) and event.final:
            self._outbox.put(["failed", event.key, event.reason])

    @contextmanager
    def syncing(self, tables: Publication, anew: bool) -> Iterator[None]:
        """If the block finishes, waits until the tracker shows the tables that it leaves.

        `anew` says that it writes them. Another command's sweep is left to do its own logging.
        """
        path = self._folder.path
        needed = anew or self._uri or not local.is_current(path, tables.stamp)
        if needed and not self._process and not local.is_sweeping(path):
            self._start()
        yield
        if self._process:
            self._outbox.put(["sync", tables.stamp, tables.summary, anew])
            self._reader.join()
            if self._process.wait():
                raise UnfinishedError(f"The results are safe in {path}, but {self._problem}")

    def close(self) -> None:
        with self._locks:
            if self._process:
                self._outbox.put(None)
                try:
                    self._reader.join(STOP_SECONDS)
                finally:
                    self._process.kill()
                    self._process.wait()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "gaitray.tracking.writer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
            start_new_session=True,  # so that Ctrl-C is the driver's to answer
        )
        self._outbox.put([str(self._folder.path), self._uri])  # an argument would show its password
        threading.Thread(target=self._send, daemon=True).start()
        self._reader.start()

    def _send(self) -> None:
        assert self._process and self._process.stdin
        with suppress(OSError), self._process.stdin as pipe:  # its exit status tells
            for message in iter(self._outbox.get, None):
                print(json.dumps(message), file=pipe, flush=True)

    def _read(self) -> None:
        assert self._process and self._process.stdout
        with self._process.stdout as pipe:
            for kind, text in map(json.loads, pipe):
                if kind == "notice":
                    self._tell(text)
                else:
                    self._problem = text
