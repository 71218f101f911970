//! Finds the API server and the credentials. No error from here quotes the kubeconfig or a plugin's output.

use std::time::Duration;

use decom_core::{Error, Fault, FaultClass, Identity, UsageError};
use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use secrecy::ExposeSecret;

use crate::Options;
use crate::client::{Client, transport_fault};

pub(crate) async fn connect(options: &Options) -> Result<(Client, Identity), Error> {
    let (mut config, caller) = load(options).await?;
    // The library would panic.
    if config.auth_info.token.as_ref().is_some_and(|token| token.expose_secret().contains(char::is_control)) {
        return Err(UsageError::new("the kubeconfig's token has a line break, or another control character").into());
    }
    config.connect_timeout = Some(Duration::from_secs(5));
    // The library's own retries would hide the 429s that the throttle learns from.
    config.default_retry = false;
    let url = &config.cluster_url;
    let port = url.port_u16().map(|port| format!(":{port}")).unwrap_or_default();
    let server = format!("{}{port}{}", url.host().unwrap_or_default(), url.path().trim_end_matches('/'));
    let scope = options.namespace.as_deref().unwrap_or("*");
    // A credential plugin runs here, and may never return.
    let built =
        tokio::task::spawn_blocking(|| kube::Client::try_from(config).map_err(|it| transport_fault("connect", &it)));
    let inner = built.await.map_err(|error| Fault::new(FaultClass::Other, "connect", error.to_string()))??;
    Ok((Client::new(inner, options.qps), Identity::new("kubernetes", &server, scope, &caller)))
}

async fn load(options: &Options) -> Result<(kube::Config, String), Error> {
    let chosen = options.kubeconfig.is_some()
        || options.context.is_some()
        || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    let file = match options.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from) {
        Ok(file) => file,
        // A kubeconfig that was asked for and is broken must not send the run to the cluster that it runs in.
        Err(KubeconfigError::FindPath | KubeconfigError::ReadConfig(..)) if !chosen => {
            let why = "there is no kubeconfig, and this is not a pod; pass --kubeconfig, or set KUBECONFIG";
            let config = kube::Config::incluster().map_err(|_| Fault::new(FaultClass::Credentials, "connect", why))?;
            return Ok((config, "the pod's service account".into()));
        }
        Err(error) => return Err(unusable(&error).into()),
    };
    let context = options.context.clone().or_else(|| file.current_context.clone());
    let caller = format!("context {}", context.as_deref().unwrap_or_default());
    let choice = KubeConfigOptions { context, ..KubeConfigOptions::default() };
    Ok((kube::Config::from_custom_kubeconfig(file, &choice).await.map_err(|error| unusable(&error))?, caller))
}

fn unusable(error: &KubeconfigError) -> UsageError {
    UsageError::new(match error {
        KubeconfigError::Parse(_) => "the kubeconfig is not valid YAML, or has the wrong shape".into(),
        KubeconfigError::LoadContext(name) => format!("the kubeconfig has no context {name:?}"),
        KubeconfigError::CurrentContextNotSet => "the kubeconfig has no current context; pass --context".into(),
        other => format!("the kubeconfig is unusable: {other}"),
    })
}
