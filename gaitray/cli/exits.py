"""How a command ends: its last message and its exit status."""

import errno
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from gaitray.errors import DISK_FULL, InputError, UnfinishedError

_BAD_PLACE = (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)
_RESUME = "Run the same command again to resume: finished jobs are kept."


@contextmanager
def resumable() -> Iterator[None]:
    """Turns Ctrl-C and SIGTERM into a line on how to resume."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script may have it ignored
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        print(f"Interrupted. {_RESUME}", file=sys.stderr)
        raise typer.Exit(130 if isinstance(stop, KeyboardInterrupt) else 143) from None


@contextmanager
def explaining_errors() -> Iterator[None]:
    """Turns the errors that a user can mend into a message, without a traceback."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except UnfinishedError as error:
        sys.exit(f"{error}\nNot finished. {_RESUME}")
    except OSError as error:
        if error.errno in DISK_FULL:
            sys.exit(f"The disk is full ({error}). Free some space.\nNot finished. {_RESUME}")
        if error.errno not in _BAD_PLACE or not error.filename:
            raise
        print(f"Error: {error.filename}: {error.strerror}. Choose another path.", file=sys.stderr)
        sys.exit(2)
