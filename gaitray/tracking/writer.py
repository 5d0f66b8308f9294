"""The process that writes to MLflow: the only one for its folder. The driver feeds its input."""

import gc
import io
import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from filelock import FileLock

from gaitray.results.folder import OutputFolder
from gaitray.results.progress import Progress
from gaitray.tracking import local
from gaitray.tracking.client import is_refusal, is_server
from gaitray.tracking.process import STOP_SECONDS
from gaitray.tracking.sync import Tracker, open_tracker
from gaitray.uris import credentials, hide_secrets, without_password

if TYPE_CHECKING:
    from gaitray.tracking.live import LiveRuns

WRITE_SECONDS = 3  # between writes, so that the news of many jobs shares one
RETRY_SECONDS = 10  # after a write that failed


class Writer:
    def __init__(self, folder: OutputFolder, uri: str | None, answers: io.TextIOBase) -> None:
        self._folder, self._uri, self._answers = folder, uri, answers
        self._tracker: Tracker | None = None
        self._live: LiveRuns | None = None
        self._begun = self._warned = False
        self.has_written = False

    def serve(self, inbox: SimpleQueue[Any]) -> int:
        """Follows the sweep until the tables are written, and returns the exit status."""
        due = 0.0
        while True:
            with suppress(Empty):
                kind, *details = inbox.get(timeout=max(0, due - time.monotonic()))
                if kind == "sync":
                    return self._sync(*details)
                if kind == "follow":
                    self._follow(*details)
                    due = 0
                else:
                    getattr(self._live, kind)(*details)
            if inbox.empty() and time.monotonic() >= due:
                due = self._write() + time.monotonic()

    def stop(self) -> None:
        """Leaves no run that says RUNNING."""
        self._tracker = None  # a write may have been cut short
        with suppress(Exception):
            self._open().stop_running()

    def _follow(self, stored: list[str]) -> None:
        from gaitray.tracking.live import LiveRuns

        index = self._folder.index()
        self._live = LiveRuns(Progress(index, self._folder.store(index.store), set(stored)))

    def _write(self) -> float:
        """Writes the news, and returns the seconds until the next are due."""
        try:
            tracker = self._open()
            if self._live:
                if not self._begun:
                    self._begun = self.has_written = True
                    self._live.begin(tracker)
                self._live.write(tracker)
        except Exception as error:
            self._tracker, self._begun = None, False
            if self._live and not self._warned:
                self._warned = True
                where = f"MLflow at {self._address} cannot be written to"
                self._say("notice", f"{where}: {self._cause(error)} The sweep goes on without it.")
            return RETRY_SECONDS
        return 0 if self._live and self._live.is_behind else WRITE_SECONDS

    def _sync(self, stamp: str, summary: str, anew: bool) -> int:
        from gaitray.tracking.final import sync

        try:
            self._tracker, self.has_written = None, True  # users may have deleted runs meanwhile
            sync(self._open(), self._folder, stamp, summary, anew)
        except Exception as error:
            where = f"MLflow at {self._address} could not be brought up to date"
            self._say("problem", f"{where}: {self._cause(error)}")
            return 1
        return 0

    def _open(self) -> Tracker:
        if not self._tracker:
            name, owner = self._folder.index().record.name, self._folder.identity
            try:
                self._tracker = open_tracker(self._folder.path, self._uri, name, owner)
            finally:
                if not gc.isenabled():
                    gc.freeze()
                    gc.enable()
        return self._tracker

    @property
    def _address(self) -> str:
        return without_password(self._uri or str(self._folder.path / local.DATABASE))

    def _cause(self, error: BaseException) -> str:
        uri = self._uri or ""
        if is_refusal(error) or "password" in str(error).lower():
            variables = "MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD"
            variables = variables if is_server(uri) else "the database's own, such as PGPASSWORD"
            saved = "" if credentials(uri)[1] else " No password is ever saved."
            return (
                f"it refused this user's password or rights.{saved} Give the user and password in "
                f"--tracking-uri, or in the variables {variables}. The right to edit is needed."
            )
        if isinstance(error, ImportError) and uri.startswith("postgresql"):
            return "PostgreSQL needs a driver: install gaitray[postgres]."
        root = error
        while is_server(uri) and root.__context__:  # its layers only repeat the address
            root = root.__context__
        text = hide_secrets(str(root), uri) if uri else str(root)
        return f"{(text.strip().splitlines() or [type(root).__name__])[0][:200].rstrip('.')}."

    def _say(self, kind: str, text: str) -> None:
        with suppress(OSError):  # the driver is gone
            print(json.dumps([kind, text]), file=self._answers, flush=True)


def main() -> None:
    gc.disable()  # while MLflow loads, all that it makes is here to stay
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints is not an answer
    signal.signal(signal.SIGINT, signal.default_int_handler)
    inbox: SimpleQueue[Any] = SimpleQueue()
    messages = map(json.loads, sys.stdin)
    path, uri = next(messages, None) or sys.exit(1)
    writer = Writer(folder := OutputFolder(Path(path)), uri, answers)

    def listen() -> None:
        with suppress(ValueError):  # a line that the driver's death cut short
            for message in messages:
                inbox.put(message)
        if writer.has_written:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
            time.sleep(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    with FileLock(folder.private / "tracker.lock"):  # the last driver's writer may be stopping
        try:
            os._exit(writer.serve(inbox))
        except KeyboardInterrupt:
            writer.stop()
            os._exit(1)


if __name__ == "__main__":
    main()
