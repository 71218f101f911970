//! Which cluster and which state store are meant, from the flags, the variables and kops' config file.

use std::path::{Path, PathBuf};

use decom_core::{InputError, Target, read_text};

use super::store::Location;
use super::yaml;
use crate::args::Kops;
use crate::failure::Failure;
use crate::providers::ProviderName;

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}

pub fn name(kops: &Kops) -> Result<String, Failure> {
    let common = &kops.common;
    let foreign = [
        (common.target.dir.is_some() || common.target.metadata.is_some()).then_some("a metadata.json"),
        common.access.provider.filter(|&it| it != ProviderName::Aws).map(|_| "--provider"),
        common.kube.given(),
    ];
    if let Some(what) = foreign.into_iter().flatten().next() {
        return Err(Failure::usage(format!("`delete cluster` is for kops on AWS; with {what}, use `decom destroy`")));
    }
    let flags = [("--name", kops.name.clone()), ("--cluster", common.target.cluster.clone())];
    let inherited = variable("KOPS_CLUSTER_NAME").filter(|_| flags.iter().all(|(_, name)| name.is_none()));
    let sources = [("the argument", kops.cluster_name.clone()), ("KOPS_CLUSTER_NAME", inherited)];
    let mut given = sources.into_iter().chain(flags).filter_map(|(source, name)| Some((source, name?)));
    let Some((source, name)) = given.next() else {
        return Err(Failure::usage("say which cluster is meant: give its name, or set KOPS_CLUSTER_NAME"));
    };
    if let Some((second, other)) = given.find(|(_, other)| *other != name) {
        return Err(Failure::usage(format!("two clusters are named: {source} is {name:?}, but {second} is {other:?}")));
    }
    Target::check_name(&name)?;
    // It becomes a folder of the store.
    if name.contains('/') || name.contains("..") || name.starts_with('.') {
        return Err(Failure::usage(format!("the cluster name {name:?} is a path, not a name")));
    }
    Ok(name)
}

pub fn location(kops: &Kops) -> Result<Option<Location>, Failure> {
    let url = match kops.state.clone().or_else(|| variable("KOPS_STATE_STORE")) {
        Some(url) => Some(url),
        None => kops.config.clone().or_else(usual_config).map(|path| configured(&path)).transpose()?.flatten(),
    };
    url.map(|url| Location::parse(&url).map_err(Failure::usage)).transpose()
}

fn usual_config() -> Option<PathBuf> {
    let home = std::env::home_dir()?;
    [".kops.yaml", ".kops/config"].into_iter().map(|file| home.join(file)).find(|path| path.exists())
}

fn configured(path: &Path) -> Result<Option<String>, InputError> {
    if path.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
        return Ok(None);
    }
    let refuse = |problem| InputError::new(path, problem);
    let documents = yaml::documents(&read_text(path, yaml::SIZE_LIMIT)?).map_err(refuse)?;
    let Some(settings) = documents.first() else { return Ok(None) };
    Ok(yaml::texts(settings, "kops_state_store").map_err(refuse)?.first().map(ToString::to_string))
}
