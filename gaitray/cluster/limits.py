"""The cores and memory that this process may use. Ray alone would count the whole machine's."""

import os
from contextlib import suppress
from pathlib import Path

import psutil

WORKER_BYTES = 1 << 30  # a worker with PyTorch loaded, and its share of Ray
OBJECT_STORE_SHARE = 0.3  # of the memory, as Ray takes by default


def default_workers() -> int:
    """Returns a worker for each core that affinity, cgroups and SLURM allow, as memory permits."""
    from joblib import cpu_count

    slurm = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE")
    cores = min(cpu_count(), int(slurm or cpu_count()))
    return max(1, min(cores, memory_limit() // WORKER_BYTES))


def object_store_bytes() -> int | None:
    """Returns the size for Ray's object store, or None if its own default is within the limit."""
    limit = memory_limit()
    if limit == psutil.virtual_memory().total:
        return None
    shared = psutil.disk_usage("/dev/shm").free if Path("/dev/shm").exists() else limit
    return int(max(min(OBJECT_STORE_SHARE * limit, 0.9 * shared), 100e6))


def memory_limit(root: Path = Path("/")) -> int:
    """Returns the least of the machine's memory, SLURM's grant, and each enclosing cgroup's."""
    limits = [psutil.virtual_memory().total]
    per_cpu, cpus = (int(os.environ.get(f"SLURM_{n}", 0)) for n in ("MEM_PER_CPU", "CPUS_ON_NODE"))
    if megabytes := int(os.environ.get("SLURM_MEM_PER_NODE", 0)) or per_cpu * cpus:
        limits.append(megabytes << 20)
    listing = root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else ():
        _, controllers, group = line.split(":", 2)
        name = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
        for folder in (Path(group), *Path(group).parents):
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                file = root / "sys/fs/cgroup" / controllers / folder.relative_to("/") / name
                limits.append(int(file.read_text()))
    return min(limits)
