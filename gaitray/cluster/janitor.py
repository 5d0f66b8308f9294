"""Waits for the driver to end, however it ends, and clears away its embedded Ray.

Left alone, Ray's agents outlive a killed driver by half a minute, and its folder for good.
"""

import os
import shutil
import sys
from contextlib import suppress

import psutil


def clear(folder: str) -> None:
    """Ray's processes name its folder in their commands, and its workers work inside it."""
    for process in psutil.process_iter(["cmdline", "cwd"]):
        command, place = " ".join(process.info["cmdline"] or []), process.info["cwd"] or ""
        started_here = f"={folder}/" in command and f"{os.sep}ray{os.sep}" in command
        if started_here or (command.startswith("ray::") and place.startswith(folder)):
            with suppress(psutil.Error):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()  # returns when the driver's end of the pipe closes
    clear(sys.argv[1])
