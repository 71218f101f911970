//! When a step that failed is tried again, and when it is given up.

use std::time::Duration;

use tokio::time::Instant;

use crate::memory::Cause;
use crate::pacer::{PATIENCE, backoff};
use crate::{Fault, FaultClass, Reason};

/// "In use" with no holder in sight may be the cloud's own clean-up, which takes minutes.
const IN_USE_PATIENCE: Duration = Duration::from_secs(600);

/// A refusal that the provider does not know as passing rarely is.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Retry {
    pub failures: u32,
    pub not_before: Instant,
    first_failed: Instant,
    /// When the present class of fault began.
    streak: Instant,
    fault: Fault,
}

impl Retry {
    /// Adds the failure of an attempt that began at `sent`.
    pub fn after(earlier: Option<Self>, fault: Fault, sent: Instant) -> Self {
        let failures = earlier.as_ref().map_or(1, |retry| retry.failures + 1);
        Self {
            failures,
            not_before: Instant::now() + backoff(failures),
            first_failed: earlier.as_ref().map_or(sent, |retry| retry.first_failed),
            streak: earlier.filter(|retry| retry.fault.class == fault.class).map_or(sent, |retry| retry.streak),
            fault,
        }
    }

    pub fn is_hopeless(&self) -> bool {
        let patience = match self.fault.class {
            FaultClass::Denied => return true,
            FaultClass::InUse => IN_USE_PATIENCE,
            FaultClass::Throttled | FaultClass::Transient => PATIENCE,
            _ => REFUSAL_PATIENCE,
        };
        let tried = self.failures > 2 || self.fault.passes();
        tried && (self.streak.elapsed() >= patience || self.first_failed.elapsed() >= IN_USE_PATIENCE)
    }

    pub fn cause(&self) -> Cause {
        match self.fault.class {
            FaultClass::Denied => Cause::new(Reason::Denied, &self.fault.call),
            FaultClass::InUse => Cause::new(Reason::InUse, self.fault.to_string()),
            _ => Cause::new(Reason::Failing, self.fault.to_string()),
        }
    }
}
