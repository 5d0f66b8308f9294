"""A backbone that only sleeps, for `search_scaling.py`. Its score is best at `level` 0.7."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from gaitray.classifiers import Classifier

STEPS = 9


@dataclass(frozen=True, kw_only=True)
class Sleeper(Classifier):
    level: float = 0.1
    seconds: float = 18
    slots: int = 1  # nothing sleeps until this many workers are up
    log: str = field(default="", compare=False)  # a folder, with a file of times for each worker

    def fit(self, inputs, labels, context):
        log = Path(self.log, str(os.getpid()))
        log.touch()
        while len(os.listdir(self.log)) < self.slots:  # noqa: PTH208
            time.sleep(0.2)
        weights = {"means": np.stack([inputs[labels == n].mean(0) for n in np.unique(labels)])}
        saved = context.checkpoints.load()
        for step in range(int(saved["step"]) + 1 if saved else 1, STEPS + 1):
            start = time.time()
            time.sleep(self.seconds / STEPS)
            with log.open("a") as file:
                print(start, time.time(), file=file)
            context.report(step / STEPS, self.predictor(weights, context))
            if context.checkpoints.due():
                context.checkpoints.save({"step": np.array(step)})
        return weights

    def predictor(self, weights, context):
        def predict(inputs):
            nearest = np.square(inputs[:, None] - weights["means"]).sum((2, 3)).argmin(1)
            return 0.5 + (np.eye(2)[nearest] - 0.5) * (1 - abs(self.level - 0.7))

        return predict


BACKBONES = {"sleeper": Sleeper}
