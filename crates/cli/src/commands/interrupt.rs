//! Ends a command early, on a signal or at its deadline, and says truthfully whether anything was changed by then.

use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::sleep;

use crate::failure::Failure;

/// Ctrl-C, or the SIGTERM with which CI cancels a job.
pub(super) struct Interrupt {
    ctrl_c: Signal,
    terminate: Signal,
    may_have_written: bool,
}

impl Interrupt {
    pub fn listen() -> Result<Self, Failure> {
        let listen = |kind| signal(kind).map_err(Failure::could_not_run);
        let (ctrl_c, terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        Ok(Self { ctrl_c, terminate, may_have_written: false })
    }

    /// The signal, for work that may write. All such work must be interruptible, and so passes through here. From then
    /// on no failure says that nothing was changed.
    pub fn comes(&mut self) -> impl Future<Output = ()> + Send + '_ {
        self.may_have_written = true;
        self.signal()
    }

    async fn signal(&mut self) {
        tokio::select! {
            _ = self.ctrl_c.recv() => {}
            _ = self.terminate.recv() => {}
        }
    }

    /// Does work that changes nothing, unless an interrupt or the deadline comes first. The deadline exits with 3 if
    /// earlier work may have changed something, and otherwise with 1.
    pub async fn unless<T, E: Into<Failure>>(
        &mut self,
        timeout: Duration,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Failure> {
        let (exit, why) = tokio::select! {
            result = Box::pin(work) => return result.map_err(Into::into),
            () = self.signal() => (130, "interrupted"),
            () = sleep(timeout) => match self.may_have_written {
                true => (3, "--timeout passed"),
                false => (1, "--timeout passed before the account was listed"),
            },
        };
        Err(self.failure(exit, why))
    }

    /// Adds to `why` whether anything was changed.
    pub fn failure(&self, exit: u8, why: &str) -> Failure {
        let changes = match self.may_have_written {
            true => "some changes may have been made, so run again to finish",
            false => "nothing was changed",
        };
        Failure { exit, message: format!("{why}; {changes}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_deadline_says_that_nothing_was_changed_only_before_any_work_that_writes() {
        let (mut interrupt, listing) = (Interrupt::listen().unwrap(), std::future::pending::<Result<(), Failure>>);
        let early = interrupt.unless(Duration::ZERO, listing()).await.unwrap_err();
        drop(interrupt.comes());
        let late = interrupt.unless(Duration::ZERO, listing()).await.unwrap_err();
        let claims = [early, late].map(|failure| (failure.exit, failure.message.contains("nothing was changed")));
        assert_eq!(claims, [(1, true), (3, false)]);
    }
}
