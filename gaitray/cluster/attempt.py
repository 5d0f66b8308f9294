"""One attempt at a job, and the kind of fault that ended it."""

import bdb
import linecache
import re
import sysconfig
import time
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from gaitray.errors import DISK_FULL, InputError
from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner
from gaitray.model import DivergedError
from gaitray.store import DamagedError

Fault = Literal[
    "",
    "error",
    "permanent",  # another attempt would end the same way
    "memory",
    "gpu",  # a CUDA error, after which the process cannot use its card
    "crash",  # the worker died or froze
    "killed",  # the worker died without a word, as it does when the system needs its memory
    "lost",  # with its node
    "disk",
    "input",
]
Line = tuple[str, int]  # a file, and a line's number

# PyTorch raises RuntimeError for all of these.
_MEMORY = re.compile(
    r"out of memory|can't allocate memory|_STATUS_\w*ALLOC\w*_FAILED|(CUBLAS|CUDNN)_STATUS_NOT_INIT"
    r"|Unable to find a valid cuDNN algorithm|unable to find an engine"
)
_GPU = re.compile(r"CUDA (driver |unknown )?error|cuDNN error|CU[A-Z]+_STATUS_|device-side assert")
_LIBRARIES = (sysconfig.get_path("stdlib"), f"{Path(__file__).parents[1]}/")


class Attempt(NamedTuple):
    key: str
    seconds: float = 0.0
    fault: Fault = ""
    reason: str = ""  # one line
    details: str = ""  # the traceback, and what the job printed
    line: Line | None = None  # where the user's code was

    def explained(self) -> str:
        """Returns the reason with the user's line. Call it in the driver, which has the file."""
        if not self.line or self.fault == "permanent":
            return self.reason
        file, number = self.line
        code = linecache.getline(file, number).strip()[:100]
        return f"{self.reason} ({Path(file).name}, line {number}{': ' * bool(code)}{code})"


def attempt_job(runner: JobRunner, job: Job) -> Attempt:
    start = time.perf_counter()
    try:
        runner.run(job)
    except bdb.BdbQuit:  # `quit` at a breakpoint
        raise KeyboardInterrupt from None
    except Exception as error:
        return failure(job.key, error)
    return Attempt(job.key, time.perf_counter() - start)


def failure(key: str, error: BaseException) -> Attempt:
    """Describes the attempt that this error ended."""
    fault, frames = _fault(error), traceback.extract_tb(error.__traceback__)
    reason = str(error)
    if not isinstance(error, InputError | DamagedError):  # those are written for the user
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
    line = users_line((frame.filename, frame.lineno or 0) for frame in reversed(frames))
    return Attempt(key, 0, fault, reason, "".join(traceback.format_exception(error)), line)


def users_line(stack: Iterable[Line]) -> Line | None:
    """Returns the first line that is neither gaitray's nor a library's."""
    for file, number in stack:
        installed = file.startswith(_LIBRARIES) or re.search(r"(site|dist)-packages/", file)
        if file.endswith(".py") and not installed:
            return file, number
    return None


def _fault(error: BaseException) -> Fault:
    if isinstance(error, InputError):
        return "input"
    if isinstance(error, DivergedError | DamagedError):
        return "permanent"
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return "disk"
    if isinstance(error, MemoryError) or _MEMORY.search(str(error)):
        return "memory"
    return "gpu" if _GPU.search(str(error)) else "error"
