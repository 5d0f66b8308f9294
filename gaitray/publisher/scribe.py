"""A process that loads MLflow while the driver writes the report, and then logs the results."""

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

from gaitray.errors import UnfinishedError
from gaitray.study.folder import Folder
from gaitray.study.results import Results
from gaitray.tracking.local import is_current


@contextmanager
def then_logged(folder: Folder, uri: str | None, stamp: str) -> Iterator[None]:
    """If the block finishes, the tracker is brought in line with the tables that it leaves."""
    if not uri and is_current(folder.path, stamp):
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        start_new_session=True,  # so that Ctrl-C is the driver's to answer
    ) as scribe:
        assert scribe.stdin and scribe.stdout
        # Not as arguments, since the URI may hold a password.
        scribe.stdin.write(f"{json.dumps([str(folder.path), uri, stamp])}\n".encode())
        yield
        with suppress(BrokenPipeError):
            scribe.stdin.write(b"go\n")
        problem = scribe.stdout.read().decode(errors="replace").strip()
    if scribe.returncode:
        raise UnfinishedError(problem or f"The results are in {folder.path}, but not in MLflow.")


def serve() -> None:
    gc.disable()  # the process is brief, and most of what it makes is modules
    lines: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=[lines], daemon=True).start()
    path, uri, stamp = json.loads(lines.get())
    from gaitray.tracking.sync import open_tracker, sync

    folder = Folder(Path(path))
    with suppress(Exception):  # `sync` meets the same fault, and explains it
        open_tracker(folder.path, uri)
    lines.get()
    gc.enable()
    gc.freeze()
    try:
        sync(Results(folder.path), uri, folder.identity, stamp)
    except UnfinishedError as error:
        print(error)
        sys.exit(1)


def _listen(lines: SimpleQueue[bytes]) -> None:
    """The process ends the moment that its input does, so it never outlives the driver's lock."""
    with io.FileIO(0) as pipe:
        for line in pipe:
            lines.put(line)
    os._exit(1)
