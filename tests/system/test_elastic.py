"""A cluster as in a cloud: it starts with no workers, and its nodes share only a bucket."""

import json
import shutil
import socket
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from pyarrow import fs

from gaitray.images import write_png
from tests.helpers import (
    PLUGIN,
    Command,
    free_port,
    gaitray,
    perform,
    predictions,
    wait_for,
    write_study,
)
from tests.system.conftest import LOOPBACK, hiding

# An autoscaler reads the same. Ray's own would start the dashboard, which calls outside hosts.
AWAIT_DEMAND = """
import sys, time
from ray.autoscaler.v2.sdk import get_cluster_status
while not (demand := get_cluster_status(sys.argv[1]).resource_demands.placement_group_demand):
    time.sleep(0.5)
print("demand:", [count.bundle for group in demand for count in group.bundles_by_count][0])
"""
MODELS = """
import os
from pathlib import Path

from beside import Centroid

class Lazy(Centroid):
    def fit(self, inputs, labels, context):
        import later

        if self.log:
            Path(self.log, os.environ["NODE"] + " " + os.environ["FROM_THE_JOB"]).touch()
        return Centroid(noise=later.NOISE, gate=self.gate).fit(inputs, labels, context)

BACKBONES = {"lazy": Lazy}
"""


@pytest.fixture
def bucket(monkeypatch):
    """The variables with which a command reaches s3://jobs, on a server on loopback."""
    port = free_port()
    variables = {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
    }
    program = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "-", sys.executable, "-m", "moto.server"]
    server = Command("-H", "127.0.0.1", "-p", port, program=program, **variables)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        wait_for(listens)
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            endpoint = {"endpoint_override": variables["AWS_ENDPOINT_URL"], "region": "us-east-1"}
            fs.S3FileSystem(**endpoint, allow_bucket_creation=True).create_dir("jobs")
        yield variables
    finally:
        server.end()


def test_a_submitted_job_gets_nodes_that_see_none_of_its_files(sweep, bucket, add_node, port):
    home = sweep.folder / "driver"
    home.mkdir()
    shutil.copy(PLUGIN, home / "beside.py")
    (home / "models.py").write_text(MODELS)
    (home / "later.py").write_text("NOISE = 30")
    write_png(home / "mask.png", np.tri(32, dtype=np.uint8) * 255)

    def study(**watched):
        occlusions, validation = [{"image": {"path": "mask.png"}}], {"repeats": 1}
        restoration, backbones = {"methods": ["mean"]}, [{"lazy": watched}]
        parts = {"occlusions": occlusions, "restoration": restoration, "validation": validation}
        return write_study(home, include="models.py", backbones=backbones, **parts)

    perform(study(), sweep.folder / "reference")
    sweep.gate.touch()
    add_node(0)
    address = f"127.0.0.1:{port}"
    job = {"runtime_env": {"env_vars": {"FROM_THE_JOB": "yes"}}, "metadata": {}}
    # What `ray job submit` gives its command:
    submitted = {"RAY_ADDRESS": address, "RAY_JOB_CONFIG_JSON_ENV_VAR": json.dumps(job)}
    variables = LOOPBACK | bucket | submitted
    watched, store = study(log=str(sweep.log), gate=str(sweep.gate)), ["--store", "s3://jobs/a"]
    command = Command("run", watched, "--out", home / "out", *store, **variables)
    no_keys = {name: value for name, value in bucket.items() if "KEY" not in name}
    try:
        for name in ("first", "second"):
            demand = gaitray(address, program=[sys.executable, "-c", AWAIT_DEMAND], **LOOPBACK)
            assert "demand: {'CPU': 1.0}" in demand
            add_node(1, wrapper=hiding(home), NODE=name, **no_keys)
            wait_for((sweep.log / f"{name} yes").exists, 120)
        status = gaitray("status", home / "out", status=1, **bucket)
        assert (
            "Running now: 2 jobs" in status and f"fit lazy on {socket.gethostname()} for" in status
        )
        sweep.gate.unlink()
        assert "Waiting for the cluster to add a node" in command.finish()
    finally:
        command.end()
    pd.testing.assert_frame_equal(
        predictions(home / "out"), predictions(sweep.folder / "reference")
    )
    assert not (home / "out/store").exists()
