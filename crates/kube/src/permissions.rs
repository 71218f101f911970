//! The RBAC rules that decom needs.

use serde_json::{Value, json};

use crate::catalog::{CAPI, FLEET, RANCHER, RBAC};

/// A ClusterRole. It may list every kind, because a namespace goes only once all that it holds is known.
pub fn policy(read_only: bool) -> Value {
    let providers = ["addons", "bootstrap", "controlplane", "infrastructure", "ipam"].map(|it| format!("{it}.{CAPI}"));
    let groups: Vec<&str> = [RBAC, FLEET, RANCHER, "project.cattle.io", CAPI]
        .into_iter()
        .chain(providers.iter().map(String::as_str))
        .collect();
    let verbs: &[&str] = if read_only { &["get"] } else { &["get", "delete", "patch"] };
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": if read_only { "decom-read-only" } else { "decom" }},
        "rules": [
            {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]},
            {"apiGroups": [""], "resources": ["endpoints"], "verbs": ["get"]},
            {"apiGroups": [""], "resources": ["namespaces", "secrets", "serviceaccounts", "configmaps"], "verbs": verbs},
            {"apiGroups": groups, "resources": ["*"], "verbs": verbs},
        ],
    })
}
