"""One attempt at a job, and the kind of fault that ended it."""

import time
from typing import Literal, NamedTuple

from gaitray.errors import DISK_FULL, InputError
from gaitray.jobs.base import Job
from gaitray.jobs.runner import JobRunner
from gaitray.model import DivergedError

Fault = Literal["", "error", "diverged", "memory", "lost", "disk", "input"]


class Attempt(NamedTuple):
    key: str
    seconds: float = 0.0
    fault: Fault = ""
    reason: str = ""
    device: str = "cpu"


def attempt_job(runner: JobRunner, job: Job) -> Attempt:
    start = time.perf_counter()
    try:
        runner.run(job)
    except Exception as error:
        reason = f"{type(error).__name__}: {error}".strip().splitlines()[0][:300]
        return Attempt(job.key, fault=_fault(error), reason=reason)
    return Attempt(job.key, time.perf_counter() - start, device=runner.device)


def _fault(error: Exception) -> Fault:
    if isinstance(error, InputError):
        return "input"
    if isinstance(error, DivergedError):
        return "diverged"
    if isinstance(error, OSError) and error.errno in DISK_FULL:
        return "disk"
    # PyTorch raises RuntimeError for both the GPU's memory and the processor's.
    exhausted = any(words in str(error) for words in ("out of memory", "can't allocate memory"))
    return "memory" if isinstance(error, MemoryError) or exhausted else "error"
