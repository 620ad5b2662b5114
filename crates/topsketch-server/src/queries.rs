//! Schedules and caches queries, so that no query holds up the others.
//!
//! Quick queries, slow ones, those of streams and those without a token each have their own pool of
//! permits. Equal queries share one answer until the counts in their range change. Work stops at a
//! deadline, or when no client waits for it any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use crate::charts::{Query, Snapshot, Version};
use crate::error::{Reason, Result};

/// The time allowed for one answer, including the wait for a permit.
const DEADLINE: Duration = Duration::from_secs(30);

/// The greatest [cost](Query::cost) of a quick query, which takes some 30 ms.
const QUICK: usize = 300_000;

/// The most memory that cached answers may use. Past it, the whole cache is cleared.
const MAX_CACHE_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum QuerySource {
    Request,
    Stream,
    /// A request or a stream with no token, where the server has one.
    Public,
}

pub struct Queries {
    quick: Arc<Semaphore>,
    pub slow: Arc<Semaphore>,
    streams: Arc<Semaphore>,
    public_quick: Arc<Semaphore>,
    public_slow: Arc<Semaphore>,
    cache: Mutex<Cache>,
}

#[derive(Default)]
struct Cache {
    answers: HashMap<String, Shared>,
    /// The size of everything that was inserted, including entries that were replaced since.
    bytes: usize,
}

/// An answer, or one that is being worked out.
#[derive(Clone)]
struct Shared {
    version: Version,
    taken: Instant,
    answer: Arc<OnceCell<Bytes>>,
}

impl Default for Queries {
    fn default() -> Self {
        let cores = crate::cores();
        let half = (cores / 2).max(1);
        let [quick, slow, streams, public_quick, public_slow] =
            [cores.max(2), half.max(2), half, half, 1]
                .map(|permits| Arc::new(Semaphore::new(permits)));
        Self { quick, slow, streams, public_quick, public_slow, cache: Mutex::default() }
    }
}

impl Queries {
    /// The answer and its version. The answer includes every write from before the time `asked`.
    /// Dropping the future stops the work.
    pub async fn answer(
        &self,
        snapshot: Snapshot,
        query: Arc<dyn Query>,
        asked: Instant,
        source: QuerySource,
    ) -> Result<(Bytes, Version)> {
        let answer = tokio::time::timeout(DEADLINE, self.share(snapshot, query, asked, source));
        answer.await.unwrap_or_else(|_| {
            Err(Reason::Busy
                .because("the answer took over 30 seconds; ask for fewer rows or a shorter window"))
        })
    }

    async fn share(
        &self,
        snapshot: Snapshot,
        query: Arc<dyn Query>,
        asked: Instant,
        source: QuerySource,
    ) -> Result<(Bytes, Version)> {
        // A client that shares an answer also waits for that answer's permit. So clients without a
        // token share only with each other, and cannot delay the rest.
        let name = format!("{} {}", source == QuerySource::Public, snapshot.cache_key(&*query));
        let version = snapshot.version();
        let other = self.cache.lock().answers.get(&name).cloned();
        // An answer from another snapshot will do if that was taken after `asked`. This waits for
        // one that is under way, but starts none, since our snapshot has another version.
        if let Some(other) = other.filter(|other| other.version != version && other.taken >= asked)
            && let Ok(answer) = other.answer.get_or_try_init(|| async { Err(()) }).await
        {
            return Ok((answer.clone(), other.version));
        }
        let shared = self.cache.lock().find(name, version, snapshot.taken);
        let permits = match (source, query.cost(&snapshot) > QUICK) {
            (QuerySource::Public, true) => &self.public_slow,
            (QuerySource::Public, false) => &self.public_quick,
            (_, true) => &self.slow,
            (QuerySource::Stream, false) => &self.streams,
            (QuerySource::Request, false) => &self.quick,
        };
        let work = async {
            let answer = work(permits, snapshot, query).await?;
            self.cache.lock().charge(answer.len());
            Result::<_>::Ok(answer)
        };
        Ok((shared.get_or_try_init(|| work).await?.clone(), version))
    }
}

impl Cache {
    fn find(&mut self, name: String, version: Version, taken: Instant) -> Arc<OnceCell<Bytes>> {
        if let Some(shared) = self.answers.get(&name).filter(|shared| shared.version == version) {
            return shared.answer.clone();
        }
        self.charge(ENTRY_BYTES + name.len());
        let answer = Arc::<OnceCell<_>>::default();
        self.answers.insert(name, Shared { version, taken, answer: answer.clone() });
        answer
    }

    fn charge(&mut self, bytes: usize) {
        self.bytes += bytes;
        if self.bytes > MAX_CACHE_BYTES {
            *self = Self::default();
        }
    }
}

struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// The work is stopped only when this future is dropped, so nobody gets an answer that was cut short.
async fn work(
    permits: &Arc<Semaphore>,
    snapshot: Snapshot,
    query: Arc<dyn Query>,
) -> Result<Bytes> {
    let guard = StopOnDrop(Arc::default());
    let stop = guard.0.clone();
    run_blocking(permits, move || query.answer(&snapshot, &stop).map(Bytes::from)).await
}

/// Waits for a permit, and then runs `work` on a thread that may block.
pub async fn run_blocking<T: Send + 'static>(
    permits: &Arc<Semaphore>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let permit = permits.clone().acquire_owned().await;
    let done = tokio::task::spawn_blocking(move || {
        let _permit = permit;
        work()
    });
    done.await.map_err(|error| Reason::Busy.because(error))?
}
