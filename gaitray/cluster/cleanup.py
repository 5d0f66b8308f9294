"""Waits for the driver to end, however it ends, and clears away its embedded Ray.

Left alone, Ray's agents outlive a killed driver by half a minute, and its folder for good.
"""

import shutil
import sys
from contextlib import suppress

import psutil

MARK = "GAITRAY_SCRATCH"  # in the environment of each process of that Ray, and of no other


def clear(folder: str) -> None:
    while marked := [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(MARK) == folder
    ]:
        for process in marked:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.read()  # returns when the driver's end of the pipe closes
    clear(sys.argv[1])
