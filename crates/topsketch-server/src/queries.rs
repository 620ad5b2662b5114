//! Shares the work of answering, so that no question holds up the others.
//!
//! Quick questions, slow ones, those of streams and those of the public each have their own turns. Equal
//! questions get one answer until their range changes. Work ends at a deadline, or when nobody waits for it any more.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use hashbrown::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use crate::charts::{Question, Snapshot, Version};
use crate::error::{Reason, Result};

/// For one answer, with its wait for a turn.
const DEADLINE: Duration = Duration::from_secs(30);

/// The greatest [cost](Snapshot::cost) of a quick question, which takes some 30 ms.
const QUICK: usize = 300_000;

/// What the answers that are kept may take. Past it, they are all forgotten.
const KEPT_BYTES: usize = 16 << 20;
const ENTRY_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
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
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    answers: HashMap<String, Shared>,
    /// All that has been put in, of which some may have been replaced.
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
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(16);
        let half = (cores / 2).max(1);
        let [quick, slow, streams, public_quick, public_slow] =
            [cores.max(2), half.max(2), half, half, 1].map(|turns| Arc::new(Semaphore::new(turns)));
        Self { quick, slow, streams, public_quick, public_slow, kept: Mutex::default() }
    }
}

impl Queries {
    /// The answer as JSON, and its version. It has every write from before the time that it was `asked`. Dropping the
    /// future stops the work.
    pub async fn answer(
        &self,
        snapshot: Snapshot,
        question: Question,
        asked: Instant,
        asker: Asker,
    ) -> Result<(Bytes, Version)> {
        let answer = tokio::time::timeout(DEADLINE, self.share(snapshot, question, asked, asker));
        answer.await.unwrap_or_else(|_| {
            Err(Reason::Busy
                .because("the answer took over 30 seconds; ask for fewer rows or a shorter window"))
        })
    }

    async fn share(
        &self,
        snapshot: Snapshot,
        question: Question,
        asked: Instant,
        asker: Asker,
    ) -> Result<(Bytes, Version)> {
        // Whoever shares an answer waits for its turn too, so the public shares only with itself.
        let name = format!("{} {}", asker == Asker::Public, snapshot.name(&question));
        let version = snapshot.version();
        let other = self.kept.lock().answers.get(&name).cloned();
        // This waits for an answer that is under way, and starts none, since ours would have another version.
        if let Some(other) = other.filter(|other| other.version != version && other.taken >= asked)
            && let Ok(answer) = other.answer.get_or_try_init(|| async { Err(()) }).await
        {
            return Ok((answer.clone(), other.version));
        }
        let shared = self.kept.lock().find(name, version, snapshot.taken);
        let turns = match (asker, snapshot.cost(&question) > QUICK) {
            (Asker::Public, true) => &self.public_slow,
            (Asker::Public, false) => &self.public_quick,
            (_, true) => &self.slow,
            (Asker::Stream, false) => &self.streams,
            (Asker::Request, false) => &self.quick,
        };
        let work = async {
            let answer = work(turns, snapshot, question).await?;
            self.kept.lock().charge(answer.len());
            Result::<_>::Ok(answer)
        };
        Ok((shared.get_or_try_init(|| work).await?.clone(), version))
    }
}

impl Kept {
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
        if self.bytes > KEPT_BYTES {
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
async fn work(turns: &Arc<Semaphore>, snapshot: Snapshot, question: Question) -> Result<Bytes> {
    let guard = StopOnDrop(Arc::default());
    let stop = guard.0.clone();
    in_turn(turns, move || snapshot.answer(&question, &stop).map(Bytes::from)).await
}

/// Runs `work` in its turn, on a thread that may block.
pub async fn in_turn<T: Send + 'static>(
    turns: &Arc<Semaphore>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let turn = turns.clone().acquire_owned().await;
    let done = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        work()
    });
    done.await.map_err(|error| Reason::Busy.because(error))?
}
