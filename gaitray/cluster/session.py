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
from ray._private import node, ray_constants, services, worker

from gaitray.cluster import janitor
from gaitray.errors import InputError

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the working folder
}
# Without this, Ray swaps 127.0.0.1 for the machine's network address.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_SILENT: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
# A raylet insists on two agents, for metrics and for runtime environments, and waits for their
# ports. Neither is used here, and they are much of Ray's start-up, so it gets idle stand-ins.
_IDLE = 'sh -c "exec sleep 2147483647"'
_NO_AGENTS = [
    f"--dashboard_agent_command={_IDLE}",
    f"--runtime_env_agent_command={_IDLE}",
    "--dashboard_agent_listen_port=-1",
    "--metrics_agent_port=-1",
    "--metrics_export_port=-1",
    "--runtime_env_agent_port=-1",
]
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
        stack.enter_context(patch.object(node.Node, "start_api_server", _skip))
        if loopback:
            stack.enter_context(patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False))
        yield


@contextmanager
def session(address: str | None, workers: int | None) -> Iterator[Path]:
    """Ray, connected, and a scratch folder. A Ray that the caller started is used as it is."""
    with _scratch() as scratch, ExitStack() as stack:
        if not ray.is_initialized():
            for setting in (
                isolated(loopback=address is None),
                # Or SIGTERM prints a native stack trace above the line on how to resume.
                patch.object(ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
                # It prints the raylet's warnings, and the dispatcher tells what matters of them.
                patch.object(worker, "listen_error_messages", _skip),
                # Any variable that Tune sets for its trials makes Ray discard the processes that
                # it has ready, and start others.
                patch.multiple(
                    "ray.tune.execution.class_cache", DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=()
                ),
            ):
                stack.enter_context(setting)
            stack.callback(ray.shutdown)
            if address:
                _join(address)
            else:
                _embed(scratch, workers)
        yield scratch


def _skip(*_: Any, **__: Any) -> None:
    pass


def _embed(scratch: Path, workers: int | None) -> None:
    start = services.start_ray_process

    def start_lean(command: list[str], kind: str, **options: Any) -> Any:
        is_raylet = kind == ray_constants.PROCESS_TYPE_RAYLET
        return start(command + _NO_AGENTS if is_raylet else command, kind, **options)

    inherited = {
        janitor.MARK: str(scratch),
        "SPT_NOENV": "1",  # keeps the mark readable after Ray's processes have renamed themselves
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),  # the driver's very code
    }
    with (
        patch.dict(os.environ, inherited),
        patch.multiple(node.Node, start_monitor=_skip, start_log_monitor=_skip),
        patch.object(services, "start_ray_process", start_lean),
    ):
        # "local", since a bare init joins any cluster that it finds.
        ray.init(
            "local", num_cpus=workers, include_dashboard=False, _temp_dir=str(scratch), **_SILENT
        )


def _join(address: str) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in host or not port.isdigit()):
        raise InputError(f"--address {address}: give the head's HOST:PORT, or `auto`.")
    try:
        if address != "auto":  # Ray itself retries for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, **_SILENT)
    # RuntimeError is for a machine that is not one of the nodes.
    except (OSError, OverflowError, RuntimeError, ray.exceptions.AuthenticationError) as error:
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
