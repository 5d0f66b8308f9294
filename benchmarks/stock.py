"""The textbook sweep: a Tune trial for each cell and split, which trains all that it needs.

    python benchmarks/stock.py DATA.npz EPOCHS STEPS

DATA is as for `plain.py`. Its first occlusion is tested, and all of them are its family. Prints
the number of trials and the seconds that they took, without Ray's start.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback

from gaitray.cluster.session import session


def trial(config, data, epochs, steps):
    import plain
    import torch

    torch.manual_seed(config["fold"])
    images, labels, occluded = data["images"], data["labels"], data["occluded"]
    test = data["fold"][0] == config["fold"]
    probes = occluded[0, test]
    if config["mode"] != "none":
        family, kernel = (occluded, 4) if config["mode"] == "general" else (occluded[:1], 5)
        probes = plain.restore(family[:, ~test], images[~test], probes, steps, kernel)
    predicted = plain.classify(config["backbone"], images[~test], labels[~test], probes, epochs)
    return {"balanced_accuracy": plain.balanced_accuracy(predicted, labels[test])}


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    data, (epochs, steps) = dict(np.load(sys.argv[1])), map(int, sys.argv[2:])
    axes = {
        "fold": np.unique(data["fold"]).tolist(),
        "mode": ["none", "specific", "general"],
        "backbone": ["cnn", "resnet18"],
    }
    # Ray as it comes contacts outside hosts, so even the baseline starts it gaitray's way.
    with session(None, None) as scratch:
        import mlflow

        tracker = f"sqlite:///{Path(scratch, 'mlflow.db')}"
        mlflow.MlflowClient(tracker).create_experiment("stock", Path(scratch, "files").as_uri())
        logger = MLflowLoggerCallback(tracker, experiment_name="stock")
        tuner = tune.Tuner(
            tune.with_parameters(trial, data=data, epochs=epochs, steps=steps),
            param_space={name: tune.grid_search(values) for name, values in axes.items()},
            run_config=tune.RunConfig(storage_path=str(scratch), callbacks=[logger], verbose=0),
        )
        start = time.perf_counter()
        results = tuner.fit()
        seconds = time.perf_counter() - start
    if results.errors:
        raise results.errors[0]
    print(len(results), seconds)
