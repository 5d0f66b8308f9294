"""One node of a Ray cluster on loopback: `node.py PORT FOLDER CPUS GPUS [head]`."""

import signal
import sys

from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams

from gaitray.cluster.session import offline

port, folder, cpus, gpus, *head = sys.argv[1:]
place = {"gcs_server_port": int(port)} if head else {"gcs_address": f"127.0.0.1:{port}"}
with offline(loopback=True):
    ensure_token_if_auth_enabled()
    parameters = RayParams(
        num_cpus=int(cpus),
        num_gpus=int(gpus),
        object_store_memory=100_000_000,
        temp_dir=folder,
        include_log_monitor=False,
        no_monitor=True,
        dashboard_agent_listen_port=0,
        # A dead node is then noticed in seconds, not in a minute.
        _system_config={"health_check_period_ms": 1000} if head else None,
        **place,
    )
    node = Node(parameters, head=bool(head))
print("started", node.node_id[:8], flush=True)
signal.pause()
