import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from tests.helpers import (
    PLUGIN,
    Command,
    free_port,
    gaitray,
    mlflow_runs,
    perform,
    predictions,
    stored,
    write_study,
)

LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def can_unshare(*options):
    command = ["unshare", *options, "true"]
    return shutil.which("unshare") and not subprocess.run(command, capture_output=True).returncode


def hiding(folder):
    """What to put before a command so that it finds the folder empty. That needs root."""
    script = f'mount -t tmpfs tmpfs {folder} && exec "$@"'
    return ["unshare", "-m", "sh", "-c", script, "sh"] if can_unshare("-m") else []


class Sweep:
    """A small study to disturb, and the check that it then ends as an undisturbed one does."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.log, self.gate = folder / "log", folder / "gate"
        self.log.mkdir(parents=True)
        (folder / "noise.yaml").write_text("noise: {low: 1, high: 90}")

    def write(self, *backbones, search=False, repeats=2):
        def study(**watched):
            tuned = {"search": {"space": "noise.yaml", "trials": 4}} if search else {}
            return write_study(
                self.folder,
                include=PLUGIN,
                occlusions=["topB"],
                restoration={"methods": ["fill"]},
                backbones=[{name: watched | tuned} for name in backbones],
                validation={"repeats": repeats},
            )

        self.cells = 3 * len(backbones) * (2 if search else 1)
        calm = [name for name in backbones if name != "greedy"]
        self.reference = None
        if calm == list(backbones):
            perform(study(), self.folder / "reference")
            self.reference = predictions(self.folder / "reference")
        self.study = study(log=str(self.log), gate=str(self.gate), seconds=0.1)
        self.run = ["run", self.study, "--out", self.out]
        return self

    def workers(self):
        """The processes that have begun a fit."""
        return {int(file.name.split("-")[0]) for file in self.log.iterdir()}

    def finish(self, *options, **environment):
        before = stored(self.out)
        output = gaitray(*self.run, *options, **environment)
        assert before.items() <= stored(self.out).items()
        return output

    def check(self, tracker=None):
        pd.testing.assert_frame_equal(predictions(self.out), self.reference)
        runs = mlflow_runs(tracker or self.out)
        assert len(runs) == len({run.info.run_name for run in runs}) == self.cells
        assert {run.info.status for run in runs} == {"FINISHED"}


@pytest.fixture
def sweep(tmp_path):
    return Sweep(tmp_path)


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def add_node(port):
    """Starts real Ray nodes on loopback, the first as the head."""
    nodes, folder = [], tempfile.mkdtemp(prefix="nodes-", dir="/tmp")

    def add_node(cpus, gpus=0, wrapper=(), **environment):
        program = [*wrapper, sys.executable, str(Path(__file__).with_name("node.py"))]
        head = [] if nodes else ["head"]
        node = Command(port, folder, cpus, gpus, *head, program=program, cwd=folder, **environment)
        nodes.append(node)
        node.name = next(
            line for line in node.process.stdout if line.startswith("started")
        ).split()[1]
        return node

    yield add_node
    for node in nodes:
        node.end()
    shutil.rmtree(folder, ignore_errors=True)
