"""What kops keeps in its state store for one cluster."""

import json
from collections.abc import Iterable

NAME = "dev.ci.example.com"
SECRET = "s3cret-token"
STATE = [
    "config",
    "cluster-completed.spec",
    "kops-version.txt",
    "addons/bootstrap-channel.yaml",
    "clusteraddons/default",
    "igconfig/node/nodes/nodeupconfig.yaml",
    "instancegroup/nodes",
    "manifests/etcd/main.yaml",
    "pki/private/kubernetes-ca/keyset.yaml",
    "secrets/admin",
]
BACKUPS = [
    "backups/etcd/main/control/etcd-cluster-spec",
    "backups/etcd/main/2025-03-04T09:00:00Z-000001/etcd.backup.gz",
]


def spec(name: str, region: str, subnets: Iterable[str] = ("",), vpc: str = "", version: int = 2) -> str:
    """Each of `subnets` is the further fields of one."""
    network = [f"networkID: {vpc}"] * bool(vpc) + ["subnets:"]
    network += [f"- {{name: s{index}, zone: {region}a, {more}}}" for index, more in enumerate(subnets)]
    if version == 2:
        body = ["cloudProvider: aws", *network]
    else:
        body = ["cloudProvider: {aws: {}}", "networking:", *(f"  {line}" for line in network)]
    body.insert(0, f"fileAssets: [{{name: webhook, content: {SECRET}}}]")
    head = f"apiVersion: kops.k8s.io/v1alpha{version}\nkind: Cluster\nmetadata:\n  name: {name}\nspec:\n"
    return head + "".join(f"  {line}\n" for line in body)


def instance_group(**fields: object) -> str:
    return json.dumps({"apiVersion": "kops.k8s.io/v1alpha2", "kind": "InstanceGroup", "spec": fields})
