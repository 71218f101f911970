//! Finds credentials in the official order, and renews temporary ones.
//!
//! # Guarantees
//! - No type that holds a secret implements `Debug`, and no error quotes a file, a token or a program's output.
//! - A source that is present but broken is an error. Falling through to the next could mean another account.

mod chain;
mod fetch;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use decom_core::{Fault, FaultClass};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;

pub(crate) use self::chain::Environment;
use crate::client::Wire;

/// How long before their end temporary keys are renewed.
const MARGIN: SignedDuration = SignedDuration::from_mins(3);

#[derive(Clone)]
pub(crate) struct Keys {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    expires: Option<Timestamp>,
}

impl Keys {
    /// `None` if the id or the secret is empty.
    pub fn new(id: &str, secret: &str, token: &str) -> Option<Self> {
        let (id, secret, token) = (id.trim(), secret.trim(), token.trim());
        let token = (!token.is_empty()).then(|| token.into());
        (!id.is_empty() && !secret.is_empty()).then(|| Self {
            id: id.into(),
            secret: secret.into(),
            token,
            expires: None,
        })
    }

    /// Takes the token out of a server's text. The secret is never sent, so no server can quote it.
    pub fn scrub(&self, text: &str) -> String {
        self.token.as_ref().map_or_else(|| text.into(), |token| text.replace(token, "[token]"))
    }
}

/// A role to assume. Empty fields are not sent.
#[derive(Default)]
struct Role {
    arn: String,
    session: String,
    external_id: String,
    policy: String,
    seconds: Option<u64>,
}

enum Source {
    Fixed(Keys),
    Assumed(Box<Source>, Role),
    Oidc {
        role: Role,
        provider: String,
        token_file: PathBuf,
    },
    /// An empty `role` is looked up. With `hardened`, the service must hand out a session token.
    Instance {
        url: String,
        role: String,
        hardened: bool,
    },
    Uri(String),
    Program(String),
    /// The second is tried if the first gives nothing.
    Either(Box<Source>, Box<Source>),
}

pub(crate) struct Credentials {
    source: Source,
    /// Held during a renewal, so that many calls cause only one.
    current: Mutex<Option<Arc<Keys>>>,
}

fn unusable(message: impl Into<String>) -> Fault {
    Fault::new(FaultClass::Credentials, "credentials", message)
}

impl Credentials {
    fn new(source: Source) -> Self {
        Self { source, current: Mutex::new(None) }
    }

    pub async fn keys(&self, wire: &Wire, region: &str) -> Result<Arc<Keys>, Fault> {
        let mut current = self.current.lock().await;
        let lasts = |keys: &Arc<Keys>, time| keys.expires.is_none_or(|end| Timestamp::now().duration_until(end) > time);
        if let Some(keys) = current.as_ref().filter(|keys| lasts(keys, MARGIN)) {
            return Ok(keys.clone());
        }
        match (self.source.fetch(wire, region).await, current.as_ref()) {
            (Ok(keys), _) => Ok(current.insert(Arc::new(keys)).clone()),
            (Err(fault), Some(keys)) if lasts(keys, SignedDuration::ZERO) => {
                tracing::debug!("the keys could not be renewed yet: {fault}");
                Ok(keys.clone())
            }
            (Err(fault), _) => Err(fault),
        }
    }

    pub fn can_renew(&self) -> bool {
        !matches!(self.source, Source::Fixed(_))
    }

    /// Forgets keys that were refused, unless they have been replaced already.
    pub async fn discard(&self, refused: &Arc<Keys>) {
        self.current.lock().await.take_if(|keys| Arc::ptr_eq(keys, refused));
    }
}
