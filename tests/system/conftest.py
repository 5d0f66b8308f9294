import pandas as pd
import pytest

from tests.helpers import (
    PLUGIN,
    free_port,
    gaitray,
    mlflow_runs,
    perform,
    predictions,
    stored,
    write_study,
)


class Sweep:
    """A small study to disturb, and the check that it then ends as an undisturbed one does."""

    cells = 6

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
