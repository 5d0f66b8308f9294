"""Small studies, and two ways to run them: the real command, and the jobs in this process."""

import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import yaml

from gaitray.cell import Cell
from gaitray.data.generated import generate
from gaitray.images import write_png
from gaitray.results.collect import collect
from gaitray.results.progress import Progress
from gaitray.spec.study import read_study
from gaitray.tracking.client import connect
from gaitray.tracking.local import local_uri
from gaitray.workflows.options import Options
from gaitray.workflows.plan import folder_of, plan_study

ROOT = Path(__file__).parents[1]
PLUGIN = str(Path(__file__).with_name("plugin.py"))
GAITRAY = [sys.executable, "-m", "gaitray"]
SMALL = {
    "name": "small",
    "data": {"path": "generated", "size": 32, "generated": {"subjects": 24}},
    "tasks": ["gender"],
    "backbones": ["knn"],
    "validation": {"folds": 3, "repeats": 2},
}


def manual_code(page):
    [code] = re.findall("```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    return code


def write_study(folder, file="study.yaml", **changes):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(yaml.safe_dump(SMALL | changes, sort_keys=False))
    return folder / file


def write_geis(folder, subjects=24):
    """Generated walkers as files, with a manifest. Returns the manifest's table."""
    dataset = generate(32, subjects=subjects)
    folder.mkdir(parents=True, exist_ok=True)
    table = dataset.table.assign(path=[f"{n:03}.png" for n in range(len(dataset.table))])
    for path, image in zip(table["path"], dataset.images, strict=True):
        write_png(folder / path, image)
    table = table.drop(columns=["sample", "digest", "age_years"])
    table.to_csv(folder / "manifest.csv", index=False)
    return table


def planned(study, out=None, **options):
    """The plan and its progress, as `run` would find them."""
    options = Options(out=out or study.parent / "out", **options)
    study = read_study(study)
    return plan_study(study, folder_of(study, options), options, cached=False)


def perform(study, out=None, **options):
    """Runs the missing jobs here, without Ray. Returns the results and the jobs that ran."""
    out = out or study.parent / "out"
    plan, progress = planned(study, out, **options)
    progress = progress.verified()
    runner, jobs = plan.job_runner(progress.store), [plan.jobs[key] for key in progress.missing]
    for job in jobs:
        runner.run(job)
    return collect(Progress(progress.index, progress.store), out), jobs


def predictions(folder):
    table = pd.read_parquet(Path(folder) / "predictions.parquet")
    table = table.astype(dict.fromkeys(table.select_dtypes("category"), str))
    return table.sort_values([*Cell._fields, "repeat", "fold", "sample"], ignore_index=True)


def balanced_accuracy(table):
    right = table["label"].astype(str) == table["predicted"].astype(str)
    return right.groupby(table["label"].astype(str)).mean().mean()


def stored(out):
    """Each finished job's file, with what would change if it were written again."""
    files = (Path(out) / "store").glob("v1/*/[!.]*.safetensors")
    return {file: (file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


def mlflow_runs(uri, kind="cell"):

    client = connect(uri if isinstance(uri, str) else local_uri(uri / "mlflow.db"))
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client.search_runs(experiments, f"tags.kind = '{kind}'")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return found


class Command:
    """A running command, which knows every process that it starts."""

    def __init__(self, *arguments, program=GAITRAY, cwd=None, **environment):
        self._mark = uuid.uuid4().hex
        self.process = subprocess.Popen(
            [*program, *map(str, arguments)],
            cwd=cwd,
            # With SPT_NOENV, Ray's workers keep their environment when they rename themselves.
            env=os.environ | {"TEST_MARK": self._mark, "SPT_NOENV": "1"} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def family(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == self._mark:
                    found.append(process)
        return found

    def finish(self, status=0):
        try:
            self.output = self.process.communicate(timeout=600)[0]
            assert self.process.returncode == status, self.output
            assert "Traceback" not in self.output, self.output
            wait_for(lambda: not self.family(), seconds=20)
        finally:
            self.end()
        return self.output

    def end(self):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()


def gaitray(*arguments, status=0, **options):
    return Command(*arguments, **options).finish(status)
