"""The errors that a user is meant to read."""

import difflib
import errno
import sys
from collections.abc import Iterable

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(Exception):
    """A mistake in the user's input. The message names the file, the place and the cure."""


class UnfinishedError(Exception):
    """Work remains. The message says why, and how to resume."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest one that does."""
    choices = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{choices[nearest[0]]}'?" if nearest else ""
    if ", " in name and "[" not in name:
        hint = f" If you mean a list, write [{name}]."
    listed = ", ".join(list(choices.values())[:40]) + (", ..." if len(choices) > 40 else "")
    return f"unknown {kind} '{name}'.{hint} Choose from: {listed}"


def refuse_windows() -> None:
    """Raises on Windows, since runs rely on process groups, signals and Unix sockets."""
    if sys.platform == "win32":
        raise InputError(
            "gaitray does not run on Windows itself. Install WSL with `wsl --install`, "
            "then install and run gaitray inside it."
        )
