//! How many calls are under way at once: fewer after each 429, and slowly more while there is none.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

const FIRST_WIDTH: usize = 32;
pub(crate) const MOST_WIDTH: usize = 48;

pub(crate) struct Throttle {
    slots: Semaphore,
    /// The least time between two calls.
    spacing: Option<Duration>,
    state: Mutex<State>,
}

struct State {
    width: usize,
    /// Calls that were served since the width last changed.
    served: usize,
    next: Instant,
}

impl Throttle {
    pub fn new(qps: Option<f64>) -> Self {
        Self {
            slots: Semaphore::new(FIRST_WIDTH),
            spacing: qps.and_then(|qps| Duration::try_from_secs_f64(1.0 / qps).ok()),
            state: Mutex::new(State { width: FIRST_WIDTH, served: 0, next: Instant::now() }),
        }
    }

    /// Waits for a call's turn. The semaphore is never closed, so there always is a permit.
    pub async fn enter(&self) -> Option<SemaphorePermit<'_>> {
        let permit = self.slots.acquire().await.ok();
        if let Some(spacing) = self.spacing {
            let turn = {
                let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
                let turn = state.next.max(Instant::now());
                state.next = turn + spacing;
                turn
            };
            sleep_until(turn).await;
        }
        permit
    }

    pub fn leave(&self, permit: Option<SemaphorePermit<'_>>, throttled: bool) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if throttled {
            state.served = 0;
            if let Some(permit) = permit.filter(|_| state.width > 1) {
                state.width -= 1;
                permit.forget();
            }
            return;
        }
        state.served += 1;
        if state.served >= 4 * state.width && state.width < MOST_WIDTH {
            (state.served, state.width) = (0, state.width + 1);
            self.slots.add_permits(1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn refusals_narrow_it_to_one_and_successes_widen_it_again() {
        let throttle = Throttle::new(None);
        for (throttled, calls, width) in [(true, 100, 1), (false, 10_000, MOST_WIDTH)] {
            for _ in 0..calls {
                throttle.leave(throttle.enter().await, throttled);
            }
            assert_eq!(throttle.slots.available_permits(), width);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn qps_spaces_the_calls() {
        let (throttle, start) = (Throttle::new(Some(4.0)), Instant::now());
        for _ in 0..9 {
            throttle.leave(throttle.enter().await, false);
        }
        assert_eq!(start.elapsed().as_secs(), 2);
    }
}
