"""Starting Ray so that it contacts nothing, or joining a cluster."""

import logging
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
from ray._private import node, ray_constants, worker
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from gaitray.cluster import cleanup
from gaitray.cluster.limits import default_workers, object_store_bytes
from gaitray.errors import InputError

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the working folder
}
# Without this, Ray swaps 127.0.0.1 for the machine's network address.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
_SILENT: dict[str, Any] = {"logging_level": logging.CRITICAL, "log_to_driver": False}
_LONGEST_TEMP = 24  # Ray's socket paths go inside, and a socket's path holds about 100 bytes


@contextmanager
def offline(loopback: bool) -> Iterator[None]:
    """Every start of a Ray node goes inside this.

    Even with usage statistics and the dashboard off, Ray's API server asks cloud metadata
    services who the provider is. Nothing here needs that server, so it is never started.
    """
    with (
        environment(_QUIET | (_LOOPBACK if loopback else {})),
        _replaced(ray_constants, RAY_ENABLE_UV_RUN_RUNTIME_ENV=False),
        _replaced(ray_constants, **({"ENABLE_RAY_CLUSTER": False} if loopback else {})),
        _replaced(node.Node, start_api_server=_skip),
    ):
        yield


def is_private(address: str | None) -> bool:
    """Whether a session would start a Ray of its own. It would not if the caller has one."""
    return _resolved(address) == "local" and not ray.is_initialized()


@contextmanager
def session(address: str | None, workers: int | None) -> Iterator[Path]:
    """Joins a cluster or starts a private Ray, and gives a scratch folder."""
    private = is_private(address)
    with _scratch() as scratch, ExitStack() as stack:
        if not ray.is_initialized():
            stack.enter_context(offline(loopback=private))
            # Or SIGTERM prints a native stack trace above the line on how to resume.
            stack.enter_context(_replaced(ray_constants, RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True))
            # It prints the raylet's warnings, and the scheduler tells what matters of them.
            stack.enter_context(_replaced(worker, listen_error_messages=_skip))
            if private:
                stack.enter_context(_own_token())
            stack.callback(ray.shutdown)
            if private:
                _embed(scratch, workers)
            else:
                _join(_resolved(address), "--address " if address else "RAY_ADDRESS=")
        yield scratch


@contextmanager
def environment(variables: dict[str, str]) -> Iterator[None]:
    """Sets environment variables for the length of a block."""
    with ExitStack() as stack:
        stack.callback(os.environ.update, {k: v for k, v in os.environ.items() if k in variables})
        for name, value in variables.items():
            stack.callback(os.environ.pop, name, None)
            os.environ[name] = value
        yield


@contextmanager
def _replaced(owner: object, **values: object) -> Iterator[None]:
    with ExitStack() as stack:
        for name, value in values.items():
            stack.callback(setattr, owner, name, getattr(owner, name))  # raises if Ray renamed it
            setattr(owner, name, value)
        yield


def _skip(*_: Any, **__: Any) -> None:
    pass


def _resolved(address: str | None) -> str:
    return address or os.environ.get("RAY_ADDRESS") or "local"


@contextmanager
def _own_token() -> Iterator[None]:
    """Or Ray writes a token to the home folder, which may be read-only."""
    with environment({"RAY_AUTH_TOKEN": secrets.token_hex(32)}):
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            yield
        finally:
            AuthenticationTokenLoader.instance().reset_cache()


def _embed(scratch: Path, workers: int | None) -> None:
    inherited = {
        cleanup.MARK: str(scratch),
        "SPT_NOENV": "1",  # keeps the mark readable after Ray's processes have renamed themselves
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),  # the driver's very code
    }
    with environment(inherited), _replaced(node.Node, start_monitor=_skip, start_log_monitor=_skip):
        # "local", since a bare init joins any cluster that it finds.
        ray.init(
            "local",
            num_cpus=workers or default_workers(),
            object_store_memory=object_store_bytes(),
            include_dashboard=False,
            _temp_dir=str(scratch),
            **_SILENT,
        )


def _join(address: str, source: str) -> None:
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in host or not port.isdigit()):
        raise InputError(
            f"{source}{address}: give the head's HOST:PORT, `auto`, or `local` for this machine."
        )
    try:
        if address != "auto":  # Ray itself retries for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, **_SILENT)
    # RuntimeError is for a machine that is not one of the nodes.
    except (OSError, OverflowError, RuntimeError, ray.exceptions.AuthenticationError) as error:
        raise InputError(
            f"Cannot join the Ray cluster ({source}{address}): {error}. "
            "Run gaitray on one of its nodes, with its token."
        ) from None


@contextmanager
def _scratch() -> Iterator[Path]:
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMP
    folder = tempfile.mkdtemp(prefix="gaitray-", dir=None if short else "/tmp")
    command = [sys.executable, "-P", cleanup.__file__, folder]
    # In its own session, so that Ctrl-C does not reach it.
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
        yield Path(folder)
