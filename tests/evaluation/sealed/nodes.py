"""Keeps two Ray nodes on loopback until its standard input closes."""

import sys

from ray.cluster_utils import Cluster

cluster = Cluster()
for _ in range(2):
    cluster.add_node(
        num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, object_store_memory=8e7
    )
print(cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
