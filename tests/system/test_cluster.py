"""Real Ray nodes on loopback. Their GPUs are nominal: granted, but not there."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from tests.helpers import PLUGIN, ROOT, Command, gaitray, stored, wait_for, write_study
from tests.system.conftest import LOOPBACK, hiding


def test_three_nodes_lose_one_and_gain_one(sweep, add_node, port):
    sweep.write("centroid", "gpu", repeats=3).gate.touch()
    nodes = [add_node(1), add_node(3, gpus=1), add_node(1)]
    command = Command(*sweep.run, "--address", f"127.0.0.1:{port}", cwd=sweep.folder, **LOOPBACK)

    def working(node):
        return sweep.workers() & {process.pid for process in node.family()}

    wait_for(lambda: [len(working(node)) for node in nodes] == [1, 3, 1])
    # Two jobs share the GPU, and a model that needs none runs beside them.
    granted = [next(sweep.log.glob(f"{pid}-*")).read_text() for pid in working(nodes[1])]
    assert sorted(granted) == ["", "0", "0"]
    nodes[2].end()
    late = add_node(1, gpus=1)
    wait_for(lambda: working(late))
    before = stored(sweep.out)
    sweep.gate.unlink()
    assert "PyTorch cannot use the GPU" in command.finish()
    assert before.items() <= stored(sweep.out).items()
    sweep.check()
    wait_for(lambda: not any(map(working, [*nodes, late])), seconds=30)


def test_unfit_nodes_and_absent_gpus_are_refused_by_name(sweep, add_node, port):
    head = add_node(1, gpus=1)
    run = [*sweep.write("greedy", repeats=1).run, "--address", f"127.0.0.1:{port}"]

    def refusal(*options):
        return gaitray(*run, *options, status=2, cwd=sweep.folder, **LOOPBACK)

    said = refusal("--gpus", 2)
    assert "--gpus 2 asks for more GPUs than the 1" in said and head.name in said

    shutil.copytree(ROOT / "gaitray", sweep.folder / "old/gaitray")
    (sweep.folder / "old/gaitray/extra.py").write_text("changed = True\n")
    other = add_node(1, PYTHONPATH=str(sweep.folder / "old"))
    expected = [f"{other.name}) has gaitray"]
    if wrapper := hiding(sweep.out):
        blind = add_node(1, wrapper=wrapper)
        expected.append(f"{blind.name}) cannot use the store {sweep.out / 'store'}")
    said = refusal()
    assert all(text in said for text in expected), said
    assert not stored(sweep.out)
    store = ["--store", sweep.out / "store"]
    said = gaitray("doctor", *run[-2:], *store, status=1, cwd=sweep.folder, **LOOPBACK)
    assert all(text in said for text in expected), said
    assert re.search(r"GPU 0: PyTorch .* finds no CUDA device  <- PROBLEM", said), said
    assert all(re.search(rf"{name} +[\d.]+ steps a second\n", said) for name in ("cnn", "gan"))


def test_on_the_recipes_cluster_a_job_out_of_memory_gets_more_of_the_gpu(sweep, port):
    recipe = LOOPBACK | {
        "program": ["bash", str(ROOT / "examples/cluster/machines.sh")],
        "cwd": sweep.folder,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PORT": str(port),
        "RAY_AUTH_TOKEN_PATH": str(sweep.folder / "token"),
    }
    greedy = {"backbones": [{"greedy": {"log": str(sweep.log)}}], "validation": {"repeats": 1}}
    run = ["run", write_study(sweep.folder, include=PLUGIN, **greedy)]
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        head = Command("head", "--num-cpus", 1, "--num-gpus", 1, "--temp-dir", folder, **recipe)
        try:
            assert any("Ray runtime started" in line for line in head.process.stdout)
            (sweep.folder / "guess").write_text("0" * 64)
            stranger = recipe | {"RAY_AUTH_TOKEN_PATH": str(sweep.folder / "guess")}
            assert "with its token" in gaitray(*run, status=2, **stranger)
            gaitray(*run, **recipe)
        finally:
            head.end()
    assert len(list(sweep.log.iterdir())) == 3


def test_one_poisoned_gpu_among_four_fails_no_job(sweep, add_node, port):
    add_node(4, gpus=4)
    sweep.write("bad-card").gate.touch()
    command = Command(*sweep.run, "--address", f"127.0.0.1:{port}", **LOOPBACK)
    try:
        wait_for(lambda: len({log.read_text() for log in sweep.log.iterdir()} - {""}) == 3)
        wait_for(lambda: list(sweep.out.glob("failures/*")))
        sweep.gate.unlink()
        assert "uncorrectable ECC error" in command.finish()
    finally:
        command.end()
    sweep.check()


def test_a_cluster_that_is_not_there(sweep, port):
    run = sweep.write("centroid").run
    assert "Cannot join" in gaitray(*run, "--address", f"127.0.0.1:{port}", status=2, **LOOPBACK)
    dashboard = {"RAY_ADDRESS": f"http://127.0.0.1:{port}"}
    assert "RAY_ADDRESS=http://" in gaitray(*run, status=2, **dashboard)
