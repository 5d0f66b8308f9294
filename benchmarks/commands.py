"""The commands that should feel instant, on a finished study: `commands.py STUDY OUT`."""

import sys

from harness import GAITRAY, timed

study, out = sys.argv[1:]
timed(*GAITRAY, "run", study, "--out", out)
python = (sys.executable, "-c")
for name, command in {
    "python alone": (*python, "pass"),
    "--help": (*GAITRAY, "--help"),
    "status": (*GAITRAY, "status", out),
    "run, with nothing to do": (*GAITRAY, "run", study, "--out", out),
    "gaitray.run, likewise": (*python, f"import gaitray; gaitray.run({study!r}, {out!r})"),
    "gaitray.load_results": (*python, f"import gaitray; gaitray.load_results({out!r}).predictions"),
}.items():
    median = sorted(timed(*command) for _ in range(3))[1]
    print(f"{name:26}{median.seconds:6.2f} s{median.gigabytes:6.2f} GB")
