"""The shipped recipe under a real SLURM, in namespaces that reach no other host."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, Command, stored, wait_for
from tests.system.conftest import can_unshare

NAMESPACES = ["--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc"]
# The test steers the script through files.
SCRIPT = """
submit() { sbatch --parsable --nodes=2 --cpus-per-task=1 --mem=4000 "$@"; }
job=$(submit slurm.sbatch "$@")
until [ -e cancel ]; do sleep 0.2; done
scancel "$job"
while [ -n "$(squeue --noheader)" ]; do sleep 0.5; done
touch cancelled
until [ -e again ]; do sleep 0.2; done
submit --wait slurm.sbatch "$@"
"""


@pytest.mark.skipif(
    not (shutil.which("slurmctld") and shutil.which("ip") and can_unshare(*NAMESPACES)),
    reason="needs root, and Debian's slurmctld, slurmd, slurm-client and iproute2",
)
def test_a_study_is_cancelled_and_submitted_again(sweep):
    folder = sweep.write("centroid", repeats=1).folder
    # There is no route out, by which Ray would find its own address.
    machines = (ROOT / "examples/cluster/machines.sh").read_text().replace("0.0.1:", "0.0.2:")
    machines = machines.replace("--block", "--block --node-ip-address 127.0.0.2")
    (folder / "machines.sh").write_text(machines)
    recipe = (ROOT / "examples/cluster/slurm.sbatch").read_text()
    (folder / "slurm.sbatch").write_text(recipe.replace("#SBATCH --gpus-per-node=2\n", ""))
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/activate").write_text(f"PATH={Path(sys.executable).parent}:$PATH")
    sweep.gate.touch()
    slurm = ["unshare", *NAMESPACES, "bash", str(Path(__file__).with_name("slurm.sh"))]
    home = {"HOME": os.devnull}  # not even root can write there
    command = Command("bash", "-ec", SCRIPT, "-", *sweep.run[1:], program=slurm, cwd=folder, **home)
    try:
        wait_for(lambda: len(sweep.workers()) == 2, 150)  # one on each node
        before = stored(sweep.out)
        (folder / "cancel").touch()
        wait_for((folder / "cancelled").exists)
        sweep.gate.unlink()
        (folder / "again").touch()
        command.finish()
    finally:
        command.end()
        print(*(log.read_text() for log in sorted(folder.glob("slurm-*.out"))))
    assert before and before.items() <= stored(sweep.out).items()
    assert not (folder / ".token-2").exists()
    sweep.check()
