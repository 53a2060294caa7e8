"""Runs one Ray node that stays on loopback: `ray_node.py FOLDER CORES [HEAD_ADDRESS]`.

Neither `ray start` nor `ray.init` will do: with the dashboard and usage statistics both off, their
head still starts an API server that asks the clouds' metadata addresses where it is running.
"""

import os
import sys

# Ray's own default on macOS and Windows: use loopback, and do not look for a public route.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"

from ray._private.accelerators import get_all_accelerator_resource_names
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.resource_isolation_config import ResourceIsolationConfig


class QuietNode(Node):
    def start_api_server(self, **options):
        pass


def main(folder, cores, head=None):
    assert hasattr(Node, "start_api_server"), "Ray renamed the method that must not run."
    params = RayParams(
        gcs_address=head,
        node_ip_address="127.0.0.1",
        temp_dir=folder,
        num_cpus=int(cores),
        # Stated counts skip detection, which for a TPU asks a metadata server.
        num_gpus=0,
        resources=dict.fromkeys(get_all_accelerator_resource_names() - {"GPU"}, 0),
        object_store_memory=80 * 2**20,
        include_dashboard=False,
        include_log_monitor=False,
        no_monitor=True,
        dashboard_agent_listen_port=0,
        resource_isolation_config=ResourceIsolationConfig(),
    )
    node = QuietNode(params, head=not head)
    print(f"ready {node.gcs_address}", flush=True)
    # Ends with the test's process, however that ends.
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
