//! What `metadata.json` tells beyond the cluster's id.

use decom_core::{Metadata, Target, UsageError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What is known of the cluster beyond its [`Target`]. It is stored in saved plans, and holds no secret.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// In lower case, without a final dot.
    pub cluster_domain: Option<String>,
    /// The zone that the user supplied. Empty if the installer made its own, and `None` if that is not known.
    pub private_zone_id: Option<String>,
}

/// Reads the target, the settings and the region from the `alibabacloud` section.
pub fn from_metadata(metadata: &Metadata) -> Result<(Target, Settings, String), UsageError> {
    let text = |key: &str| match metadata.section.get(key) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(_) => Err(UsageError::new(format!("`alibabacloud.{key}` is not a string"))),
    };
    let missing = |key: &str| UsageError::new(format!("the file has no `{key}`"));
    let mut target = Target::new(metadata.infra_id.as_deref().ok_or_else(|| missing("infraID"))?)?;
    target.unique = true;
    let region = text("region")?.filter(|region| !region.is_empty()).ok_or_else(|| missing("alibabacloud.region"))?;
    let domain = text("clusterDomain")?.map(|domain| domain.trim_end_matches('.').to_lowercase());
    let cluster_domain = domain.filter(|domain| !domain.is_empty());
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || c == '-');
    if let Some(domain) = cluster_domain.as_ref().filter(|it| !it.contains('.') || !it.split('.').all(is_label)) {
        return Err(UsageError::new(format!("`alibabacloud.clusterDomain` is not a domain name: {domain:?}")));
    }
    Ok((target, Settings { cluster_domain, private_zone_id: text("privateZoneID")? }, region))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn read(id: &str, section: &str) -> Result<(Target, Settings, String), UsageError> {
        let file = format!(r#"{{"infraID": "{id}", "alibabacloud": {{{section}}}}}"#);
        from_metadata(&Metadata::parse(Path::new("m"), &file).map_err(|error| UsageError::new(error.problem))?)
    }

    #[test]
    fn a_missing_zone_id_differs_from_an_empty_one() {
        let (target, old, region) = read("a-x7k2p", r#""region": "r", "clusterDomain": "A.b.", "vpcID": 1"#).unwrap();
        assert!(target.unique);
        assert_eq!((region.as_str(), old.cluster_domain.as_deref(), old.private_zone_id), ("r", Some("a.b"), None));
        let (_, new, _) = read("a-x7k2p", r#""region": "r", "privateZoneID": """#).unwrap();
        assert_eq!(new.private_zone_id.as_deref(), Some(""));
    }

    #[test]
    fn a_file_that_names_no_one_cluster_is_refused() {
        for (id, section, cause) in [
            ("", r#""region": "r""#, "`infraID`: the cluster name is empty"),
            ("a*", r#""region": "r""#, "wildcard"),
            ("a", "", "no `alibabacloud.region`"),
            ("a", r#""region": "r", "privateZoneID": 7"#, "not a string"),
            ("a", r#""region": "r", "clusterDomain": "*.b""#, "not a domain name"),
        ] {
            assert!(read(id, section).unwrap_err().to_string().contains(cause), "{cause}");
        }
    }
}
