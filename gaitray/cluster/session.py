"""Starting Ray so that it contacts nothing, or joining a cluster."""

import logging
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._private import node, ray_constants

from gaitray.cluster import janitor
from gaitray.errors import InputError

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the working folder
}
# Without this, Ray swaps 127.0.0.1 for the machine's network address.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_LONGEST_TEMP = 24  # Ray's socket paths go inside, and a socket's path holds about 100 bytes


@contextmanager
def isolated(loopback: bool) -> Iterator[None]:
    """Every start of a Ray node goes inside this.

    Even with usage statistics and the dashboard off, Ray's API server asks cloud metadata
    services who the provider is. Nothing here needs that server, so it is never started.
    """
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _QUIET | (_LOOPBACK if loopback else {})))
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        stack.enter_context(patch.object(node.Node, "start_api_server", lambda *_, **__: None))
        if loopback:
            stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        yield


@contextmanager
def session(address: str | None, workers: int | None) -> Iterator[Path]:
    """Ray, connected, and a scratch folder. A Ray that the caller started is used as it is."""
    with ExitStack() as stack:
        scratch = stack.enter_context(_scratch())
        if not ray.is_initialized():
            stack.enter_context(isolated(loopback=address is None))
            # Or SIGTERM prints a native stack trace above the line on how to resume.
            stack.enter_context(
                patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True)
            )
            stack.callback(ray.shutdown)
            quiet = {"logging_level": logging.CRITICAL, "log_to_driver": False}
            if address:
                _join(address, quiet)
            else:
                _embed(scratch, workers, quiet)
        yield scratch


def _embed(scratch: Path, workers: int | None, options: dict[str, Any]) -> None:
    # SPT_NOENV keeps the mark readable after Ray's processes have renamed themselves.
    marked = {janitor.MARK: str(scratch), "SPT_NOENV": "1"}
    unused: dict[str, Any] = dict.fromkeys(("start_monitor", "start_log_monitor"), lambda *_: None)
    with patch.dict(os.environ, marked), patch.multiple(node.Node, **unused):
        # "local", since a bare init joins any cluster that it finds.
        ray.init(
            "local", num_cpus=workers, include_dashboard=False, _temp_dir=str(scratch), **options
        )


def _join(address: str, options: dict[str, Any]) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in host or not port.isdigit()):
        raise InputError(f"--address {address}: give the head's HOST:PORT, or `auto`.")
    try:
        if address != "auto":  # Ray itself retries for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, **options)
    except (OSError, OverflowError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {error}. "
            "Run gaitray on one of its nodes, with its token."
        ) from None


@contextmanager
def _scratch() -> Iterator[Path]:
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMP
    folder = tempfile.mkdtemp(prefix="gaitray-", dir=None if short else "/tmp")
    command = [sys.executable, "-P", janitor.__file__, folder]
    # In its own session, so that Ctrl-C does not reach it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)
