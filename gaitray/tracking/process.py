"""The process that writes to MLflow. It takes seconds to load, so it starts ahead of need."""

import gc
import io
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from filelock import FileLock

from gaitray.errors import UnfinishedError
from gaitray.results.folder import OutputFolder
from gaitray.results.tables import Results
from gaitray.tracking.local import is_current


class TrackerProcess:
    def __init__(self, folder: OutputFolder, uri: str | None) -> None:
        self._folder, self._uri = folder, uri
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        if not self._process:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # so that Ctrl-C is the driver's to answer
            )
            self._send([str(self._folder.path), self._uri])  # an argument would show its password
        return self._process

    @contextmanager
    def logging_after(self, stamp: str) -> Iterator[None]:
        """If the block finishes, the tracker is brought in line with the tables that it leaves."""
        if not self._uri and is_current(self._folder.path, stamp):
            yield
            return
        process = self.start()
        yield
        self._send(stamp)
        assert process.stdout
        problem = process.stdout.read().decode(errors="replace").strip()
        if process.wait():
            raise UnfinishedError(
                problem or f"The results are safe in {self._folder.path}, but not yet in MLflow."
            )

    def close(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        with suppress(BrokenPipeError):  # its exit status tells
            self._process.stdin.write(f"{json.dumps(message)}\n".encode())


def serve() -> None:
    gc.disable()  # while it loads, all that it makes is here to stay
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[lines], daemon=True).start()
    path, uri = json.loads(lines.get())
    from gaitray.tracking.sync import open_tracker, sync

    folder = OutputFolder(Path(path))
    # `sync` meets any fault again, and explains it. A `report` may be making the database too.
    with suppress(Exception), FileLock(folder.private / "tracker.lock"):
        open_tracker(folder.path, uri)
    gc.freeze()
    gc.enable()
    try:
        sync(Results(folder.path), uri, folder.identity, stamp=json.loads(lines.get()))
    except UnfinishedError as error:
        print(error)
        sys.exit(1)


def _listen(lines: SimpleQueue[bytes]) -> None:
    """The process ends the moment that its input does, so it never outlives the driver's lock."""
    with io.FileIO(0) as pipe:
        for line in pipe:
            lines.put(line)
    os._exit(1)
