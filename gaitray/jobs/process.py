"""The set-up of a process that runs jobs."""

import ctypes
import os
import platform
import sys

_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def prepare_process() -> None:
    _use_one_thread()
    _keep_freed_memory()


def _use_one_thread() -> None:
    """Sums round differently over several threads, and results must not depend on the cores."""
    from threadpoolctl import threadpool_limits

    os.environ.update(dict.fromkeys(_THREAD_SETTINGS, "1"))  # for libraries not yet loaded
    threadpool_limits(1)
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)


def _keep_freed_memory() -> None:
    """By default glibc returns each large array to the system, and the next step faults it in."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
