"""A whole account, for `sweep --yes --min-age 0s --data delete`."""

from .account import Account
from .build import Builder, Cluster


def kill(cluster: Cluster) -> None:
    """Its nodes were released long ago."""
    account = cluster.make.account
    for node in cluster.masters + cluster.workers:
        for part in [*account.all(parent=node.id), node]:
            del account.resources[part.id]
        for disk in account.all(host=node.id):
            disk.host, disk.status = "", "Available"


def fill(account: Account, keep: Builder) -> None:
    """Two orphans, beside clusters that are live, stopped, down to workers, hosted, and in another region."""
    Cluster(account, "live-1a2b3", "kept")
    for node in Cluster(account, "asleep-1a2b3", "kept", workers=1).masters:
        node.status = "Stopped"
    for master in Cluster(account, "headless-1a2b3", "kept", workers=1).masters:
        master.name = master.name.replace("master", "infra")
    Builder(account, "kept", tags={"ack.aliyun.com": "c" + "0123456789abcdef" * 2}).slb("ManagedK8SSlbIntranet")
    hibernated = Builder(account, "kept", tags={"kubernetes.io/cluster/shoot--team--dev": "1"})
    hibernated.vswitch("nodes", hibernated.vpc("shoot--team--dev-vpc"))
    Builder(account, "kept", tags={"kubernetes.io/cluster/onprem": "owned"}).bucket("onprem-logs", 0)
    far = Builder(account, "kept", tags={"kubernetes.io/cluster/far-1a2b3": "owned"})
    far.add("instance", "far-1a2b3-master-0", region="eu-west-1", status="Running")
    far.role("far-1a2b3-role-master", "far-1a2b3-policy-master")
    far.disk("copied")
    keep.role("my-sales-role-worker", "my-sales-policy-worker")  # a name alone shows no cluster
    for name in ("lost-9z8y7", "demo-7xk2p"):
        kill(Cluster(account, name, "doomed"))
