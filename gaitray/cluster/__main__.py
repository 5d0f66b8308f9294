"""`python -m gaitray.cluster start ...` is `ray start ...` without its calls to outside hosts.

By default the node offers only the cores and memory that this process may use.
"""

from ray.scripts.scripts import cli

from gaitray.cluster.limits import default_workers, object_store_bytes
from gaitray.cluster.session import offline

defaults = {"num_cpus": default_workers(), "object_store_memory": object_store_bytes()}
with offline(loopback=False):
    cli(default_map={"start": defaults})
