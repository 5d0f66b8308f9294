"""`failures/`: a log for each job that has failed, with its output and traceback."""

from datetime import datetime
from pathlib import Path

from gaitray.files import file_stem

FAILURES = "failures"


def log_failure(folder: Path, key: str, title: str, where: str, text: str) -> Path:
    """Adds an attempt to a job's log, and returns the log's path."""
    path = folder / FAILURES / f"{file_stem(title.replace(' ', '-'))}-{key[:8]}.log"
    path.parent.mkdir(exist_ok=True)
    with path.open("a", encoding="utf-8", errors="backslashreplace") as log:
        log.write(f"==== {datetime.now():%Y-%m-%d %H:%M:%S}, on {where}\n{text.strip()}\n\n")
    return path
