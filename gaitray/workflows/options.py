"""Where a study runs and is kept. None of it changes a result."""

from dataclasses import dataclass
from pathlib import Path

from gaitray.errors import InputError
from gaitray.planning import FEATURE_GB
from gaitray.uris import check_tracking_uri


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `gaitray.run`, which documents them."""

    out: str | Path | None = None
    store: str | Path | None = None
    workers: int | None = None
    gpus: int | None = None
    address: str | None = None
    tracking_uri: str | None = None
    feature_gb: float = FEATURE_GB
    debug: bool = False
    in_process: bool = False  # as `debug` does, but with the usual display

    def __post_init__(self) -> None:
        if (self.workers is not None and self.workers < 1) or (self.gpus or 0) < 0:
            raise InputError("`workers` must be at least 1, and `gpus` at least 0.")
        check_tracking_uri(self.tracking_uri)
        if self.debug and self.address:
            raise InputError("--debug runs the jobs in this process: leave out --address.")
