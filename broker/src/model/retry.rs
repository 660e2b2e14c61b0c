//! Whether and when a request that has failed is sent again.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use snaga_shared::{Retry, Timestamp};
use tokio::time::{Instant, sleep, sleep_until};

use super::error::{ModelError, Remedy, Trouble};
use crate::panics;

const FIRST_DELAY: Duration = Duration::from_millis(500);
const SLOWEST_DELAY: Duration = Duration::from_secs(60);

/// A server that asks for no wait at all is taken at its word this often.
const HASTY_RETRIES: u32 = 10;

/// Past its deadline, a request goes on for as long as its reply has no gap of this length.
const LONGEST_GAP_WHEN_OVERDUE: Duration = Duration::from_secs(2);

/// Is told of each wait as it begins, and given `None` when it is over.
pub type OnRetry = Arc<dyn Fn(Option<Retry>) + Send + Sync>;

/// The default policy tries once.
#[derive(Clone, Default)]
pub struct RetryPolicy {
    pub retries: u64,
    /// No wait begins later than this after the first try, nor does one that the server asks for end later.
    pub patience: Duration,
    /// A server that asks for a longer wait is given up on.
    pub longest_wait: Duration,
    /// An outage uses up no retry, since it costs nothing to wait out.
    pub waits_out_outages: bool,
    /// The server has answered before, so its silence is an outage and not a wrong address.
    pub has_answered: bool,
    /// A request that is still waiting after this long is given up, however many keep-alives come.
    pub time_left: Option<Duration>,
    pub on_retry: Option<OnRetry>,
}

/// The moment from which a request is given up, unless its reply is arriving.
pub(super) struct Deadline {
    due: Option<Instant>,
    last_progress: Mutex<Instant>,
}

impl Deadline {
    pub fn of(policy: &RetryPolicy) -> Self {
        let now = Instant::now();
        Self { due: policy.time_left.map(|left| now + left), last_progress: Mutex::new(now) }
    }

    pub fn note_progress(&self) {
        *panics::lock(&self.last_progress) = Instant::now();
    }

    pub async fn passed(&self) {
        let Some(due) = self.due else { return std::future::pending().await };
        loop {
            let last_progress = *panics::lock(&self.last_progress);
            let end = due.max(last_progress + LONGEST_GAP_WHEN_OVERDUE);
            if end <= Instant::now() {
                return;
            }
            sleep_until(end).await;
        }
    }
}

/// The tries of one request.
pub(super) struct Tries<'a> {
    policy: &'a RetryPolicy,
    began: Instant,
    delays: ExponentialBackoff,
    failed: u32,
    retries_used: u64,
}

impl<'a> Tries<'a> {
    pub fn new(policy: &'a RetryPolicy) -> Self {
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_DELAY).with_max_delay(SLOWEST_DELAY);
        let delays = backoff.with_jitter().without_max_times().build();
        Self { policy, began: Instant::now(), delays, failed: 0, retries_used: 0 }
    }

    /// Waits until the next try is due, or hands the error back if there is to be none.
    pub async fn wait_after(
        &mut self,
        error: ModelError,
        had_begun_to_reply: bool,
    ) -> Result<(), ModelError> {
        let policy = self.policy;
        let Remedy::Retry(asked) = error.remedy else { return Err(error) };
        let is_down = match error.trouble {
            Trouble::Outage => true,
            Trouble::Silence => policy.has_answered,
            Trouble::Other => false,
            // The caller decides whether to sleep for hours, or to ask another model.
            Trouble::UsageLimit | Trouble::Overdue => return Err(error),
        };
        // A reply that breaks off is paid for each time, so it never counts as an outage.
        let is_outage = is_down && !had_begun_to_reply;
        self.failed += 1;
        self.retries_used += u64::from(!(is_outage && policy.waits_out_outages));
        let usual = self.delays.next().unwrap_or(SLOWEST_DELAY);
        // A reset that has passed already must not make a busy loop of an outage.
        let delay = asked.filter(|asked| !asked.is_zero() || self.failed <= HASTY_RETRIES).unwrap_or(usual);
        let waited = self.began.elapsed().saturating_add(asked.unwrap_or_default());
        if self.retries_used > policy.retries || waited > policy.patience || delay > policy.longest_wait {
            return Err(error);
        }
        tracing::info!("retrying after: {error}");
        let retry = Retry { at: Timestamp::now().plus(delay), attempt: self.failed, cause: error.message };
        let _shown = policy.on_retry.as_ref().map(|on_retry| ShownWait::begin(on_retry, retry));
        sleep(delay).await;
        Ok(())
    }
}

/// Reports the end of a wait when it drops, so also when the request is given up in mid-wait.
struct ShownWait<'a>(&'a OnRetry);

impl<'a> ShownWait<'a> {
    fn begin(on_retry: &'a OnRetry, retry: Retry) -> Self {
        on_retry(Some(retry));
        Self(on_retry)
    }
}

impl Drop for ShownWait<'_> {
    fn drop(&mut self) {
        (self.0)(None);
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn policy() -> RetryPolicy {
        RetryPolicy { retries: 5, patience: 12 * HOUR, longest_wait: Duration::MAX, ..RetryPolicy::default() }
    }

    fn outage(retry_after: Option<Duration>) -> ModelError {
        ModelError::new(Remedy::Retry(retry_after), Trouble::Outage, "down")
    }

    /// Returns how many retries there are, and how many whole hours pass, if every try fails alike.
    async fn until_given_up(
        policy: &RetryPolicy,
        error: &ModelError,
        had_begun_to_reply: bool,
    ) -> (u32, u64) {
        let began = Instant::now();
        let mut tries = Tries::new(policy);
        let mut retries = 0;
        while tries.wait_after(error.clone(), had_begun_to_reply).await.is_ok() {
            retries += 1;
        }
        (retries, began.elapsed().as_secs() / 3600)
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_is_tried_as_long_as_its_policy_says() {
        let patient = RetryPolicy { waits_out_outages: true, ..policy() };
        let known = RetryPolicy { has_answered: true, ..patient.clone() };
        let hasty = RetryPolicy { longest_wait: Duration::from_secs(60), ..policy() };
        let unreachable = ModelError { trouble: Trouble::Silence, ..outage(Some(HOUR)) };
        let unexplained = ModelError { trouble: Trouble::Other, ..outage(Some(HOUR)) };
        let cases = [
            (&RetryPolicy::default(), outage(None), false, (0, 0)),
            (&policy(), outage(None), false, (5, 0)),
            (&patient, ModelError::lasting("wrong key"), false, (0, 0)),
            (&patient, outage(Some(HOUR)), false, (12, 12)),
            (&patient, outage(Some(HOUR)), true, (5, 5)),
            (&patient, unreachable.clone(), false, (5, 5)),
            (&known, unreachable, false, (12, 12)),
            (&known, unexplained, false, (5, 5)),
            (&patient, outage(Some(100 * HOUR)), false, (0, 0)),
            (&hasty, outage(Some(HOUR)), false, (0, 0)),
        ];
        for (row, (policy, error, had_begun_to_reply, expected)) in cases.into_iter().enumerate() {
            assert_eq!(until_given_up(policy, &error, had_begun_to_reply).await, expected, "row {row}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_deadline_waits_for_a_reply_that_is_arriving() {
        let deadline = Deadline::of(&RetryPolicy { time_left: Some(HOUR), ..policy() });
        let began = Instant::now();
        let stream_past_it = async {
            sleep(HOUR - Duration::from_secs(1)).await;
            for _ in 0..10 {
                deadline.note_progress();
                sleep(Duration::from_secs(1)).await;
            }
        };
        tokio::join!(deadline.passed(), stream_past_it);
        assert_eq!(began.elapsed().as_secs(), 3610);
    }

    #[tokio::test(start_paused = true)]
    async fn a_wait_that_is_given_up_is_no_longer_shown() {
        let shown = Arc::new(Mutex::new(Vec::new()));
        let log = shown.clone();
        let on_retry = move |retry: Option<Retry>| log.lock().unwrap().push(retry.map(|retry| retry.attempt));
        let policy = RetryPolicy { on_retry: Some(Arc::new(on_retry)), ..policy() };
        let mut tries = Tries::new(&policy);
        timeout(HOUR / 2, tries.wait_after(outage(Some(HOUR)), false)).await.unwrap_err();
        assert_eq!(*shown.lock().unwrap(), [Some(1), None]);
    }
}
