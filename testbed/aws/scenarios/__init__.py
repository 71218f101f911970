"""The accounts that a teardown must cope with. Every one also holds things that must survive."""

from . import (  # noqa: F401  (they register scenarios)
    blockers,
    data,
    dns,
    eks,
    guards,
    hand_tagged,
    identity,
    installers,
    kinds,
    leftovers,
    living_clusters,
    marks,
    names,
    near_misses,
    networks,
    orphans,
    other_tools,
    service_rules,
    shortcuts,
    tenants,
    traps,
)
from .installers import bystanders, doomed_openshift, target

__all__ = ["bystanders", "doomed_openshift", "target"]
