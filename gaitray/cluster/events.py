"""What an executor tells its listeners. They run in the driver's loop, so they must be quick."""

from collections.abc import Callable
from typing import NamedTuple


class Started(NamedTuple):
    key: str
    title: str
    where: str  # the node, and the card if any
    worker: str = ""  # a worker runs one job at a time, and may report several ends together


class Progressed(NamedTuple):
    key: str
    share: float  # of the job's training


class Done(NamedTuple):
    """The job's output is in the store."""

    key: str
    seconds: float


class Failed(NamedTuple):
    key: str
    reason: str  # one line
    final: bool  # if not, it is tried again
    details: str = ""  # its output and traceback; none if it failed only for lack of an input


class Notice(NamedTuple):
    """A sentence for the user, such as that a node was lost."""

    text: str


Event = Started | Progressed | Done | Failed | Notice
Listener = Callable[[Event], None]
