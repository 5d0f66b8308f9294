"""Signs of life from a worker. Tune hears nothing during a step, so they go through Ray's store.

A thread sends them, so a job need report no steps. They cease if the process is stopped, but also
while a library holds Python's lock: `is_working` tells the two apart.
"""

import faulthandler
import os
import pickle
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil
from ray.experimental import internal_kv

FROZEN_SECONDS = 90
FROZEN = "gaitray: the worker froze: "  # begins a line of its output
_IDLE_SHARE = 0.05  # of a core; Ray's own threads use less
_NAMESPACE = "gaitray"


class Beat(NamedTuple):
    number: int
    key: str  # of the job in hand
    share: float  # of its training


def read_beats(workers: Sequence[str]) -> dict[str, Beat]:
    client = internal_kv.internal_kv_get_gcs_client()
    found = client.internal_kv_multi_get([name.encode() for name in workers], _NAMESPACE.encode())
    return {name.decode(): pickle.loads(beat) for name, beat in found.items()}


def forget_beats(worker: str) -> None:
    internal_kv._internal_kv_del(worker, namespace=_NAMESPACE)


def is_working(pid: int) -> bool:
    """Whether a process of this node, or a child of it, uses or awaits the processor."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        family = [process, *process.children(recursive=True)]
        before = _cpu_seconds(family)
        for _ in range(20):  # on a crowded machine it may get next to no time
            time.sleep(0.1)
            if any(member.status() == psutil.STATUS_RUNNING for member in family):
                return True
        return _cpu_seconds(family) - before > 2 * _IDLE_SHARE
    return psutil.pid_exists(pid)  # a child has just ended


class Heartbeat:
    """Sends a beat each second, and ends the process if its job hangs."""

    def __init__(self, name: str, on_gpu: bool, frozen_seconds: int) -> None:
        self._name, self._on_gpu, self._limit = name, on_gpu, frozen_seconds
        self._key, self._share = "", 0.0
        self._quiet = 0  # beats since the job's latest step
        self._position, self._still = (0, 0), 0  # of the main thread, and the beats that it stayed

    def start(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()

    def begin(self, key: str) -> None:
        self._key, self._share, self._quiet = key, 0.0, 0

    def step(self, share: float) -> None:
        self._share, self._quiet = share, 0

    def _beat(self) -> None:
        for number in range(sys.maxsize):
            time.sleep(1)
            if self._key:
                beat = pickle.dumps(Beat(number, self._key, self._share))
                internal_kv._internal_kv_put(self._name, beat, namespace=_NAMESPACE)
                if cause := self.hang():
                    os.write(2, f"\n{FROZEN}{cause}\n".encode())
                    faulthandler.dump_traceback(2)
                    os._exit(1)

    def hang(self) -> str:
        """Says why the job counts as hung, if it does. Called once a beat."""
        frame = sys._current_frames()[threading.main_thread().ident or 0]
        position = id(frame.f_code), frame.f_lasti
        self._quiet += 1
        self._still = self._still + 1 if position == self._position and self._quiet > 1 else 0
        self._position, third = position, self._limit // 3
        # Waiting for a GPU keeps a core busy. The card is asked only when the job stands still,
        # since asking would spoil the capture of a CUDA graph.
        if self._on_gpu and self._still == third and not _gpu_answers(2 * third):
            return f"its GPU did not answer for {2 * third} s"
        in_training = 0 < self._share < 1 and self._quiet % self._limit == 0
        if in_training and not is_working(os.getpid()) and self._quiet >= self._limit:
            return f"training made no step for {self._limit} s, and used no processor"
        return ""


def _gpu_answers(seconds: float) -> bool:
    import torch

    waiting = threading.Thread(target=torch.cuda.synchronize, daemon=True)
    waiting.start()
    waiting.join(seconds)
    return not waiting.is_alive()


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
