"""What a worker's current job has printed, kept in a file that outlives a crash."""

import faulthandler
import os
import re
import sys
from pathlib import Path

from gaitray.cluster.attempt import Attempt, users_line
from gaitray.cluster.heartbeat import FROZEN

MAX_BYTES = 1_000_000  # of a failed job's output; its end is kept
_SIGNALS = {
    "Segmentation fault": "SIGSEGV",
    "Aborted": "SIGABRT",
    "Bus error": "SIGBUS",
    "Illegal instruction": "SIGILL",
    "Floating-point exception": "SIGFPE",
}


class JobOutput:
    def __init__(self, folder: str) -> None:
        self._output, self._key = Path(folder, "output.txt"), Path(folder, "job.txt")

    def capture(self) -> None:
        """Sends all that this process prints to the file, with the stack if it crashes."""
        file = os.open(self._output, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(file, 1)
        os.dup2(file, 2)
        faulthandler.enable(2)

    def begin(self, key: str) -> None:
        sys.stdout.flush()
        os.ftruncate(1, 0)
        self._key.write_text(key)

    def read(self) -> str:
        sys.stdout.flush()
        with self._output.open("rb") as file:
            file.seek(max(self._output.stat().st_size - MAX_BYTES, 0))
            return file.read().decode(errors="replace")

    def crash(self) -> Attempt:
        """Explains a dead worker. Runs on its node. The key is empty if it had begun no job."""
        key, text = self._key.read_text() if self._key.exists() else "", self.read()
        stack = re.findall(r'File "(.+)", line (\d+) in ', text)  # the innermost comes first
        line = users_line((file, int(number)) for file, number in stack)
        if found := re.search(f"{FROZEN}(.+)", text):
            return Attempt(key, 0, "crash", f"its worker froze: {found[1]}", text, line)
        if found := re.search(r"Fatal Python error: (.+)", text):
            cause = f"{_SIGNALS[found[1]]}, {found[1]}" if found[1] in _SIGNALS else found[1]
            return Attempt(key, 0, "crash", f"its worker crashed: {cause}", text, line)
        reason = "its worker exited, or was killed by SIGKILL (most often for lack of memory)"
        last = "".join(text.strip().splitlines()[-1:])[:200]
        return Attempt(
            key, 0, "killed", f"{reason} after printing: {last}" if last else reason, text
        )
