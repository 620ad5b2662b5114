//! The state that every handler gets, and the limits on how much work runs at once.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::{body, download};
use crate::error::{Reason, Result};
use crate::explorer::Texts;
use crate::queries::run_blocking;
use crate::service::Service;

/// Larger bodies have their own permits, so that they hold up no small one.
const SMALL_BODY_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct App {
    pub service: Arc<Service>,
    pub shutdown: CancellationToken,
    pub texts: Arc<Texts>,
    /// A permit for each byte of the request bodies in memory.
    pub body_bytes: Arc<Semaphore>,
    /// Permits for work that takes a core or much memory.
    small_writes: Arc<Semaphore>,
    large_writes: Arc<Semaphore>,
    reads: Arc<Semaphore>,
    pub exports: Arc<Semaphore>,
    /// Streams stay open, so they must leave some connections to other requests.
    pub streams: Arc<Semaphore>,
    /// Streams without a token must also leave some streams to the others.
    pub public_streams: Arc<Semaphore>,
    /// Streams look for changes together, at whole seconds after this instant.
    pub started: Instant,
}

impl App {
    pub fn new(service: Arc<Service>, shutdown: CancellationToken) -> Self {
        let cores = crate::cores();
        // Writes that wait for the disk take no core, and share a sync.
        let writers = if service.config.syncs_always { 32 } else { cores.min(4) };
        let streams = (service.config.limits.connections * 3 / 4).max(1);
        let [body_bytes, small_writes, large_writes, reads, exports, streams, public_streams] = [
            body::MAX_BYTES_AT_ONCE,
            writers.max(2),
            cores.div_ceil(4),
            2,
            download::MAX_EXPORTS,
            streams,
            (streams * 2 / 3).max(1),
        ]
        .map(|count| Arc::new(Semaphore::new(count)));
        let (texts, started) = (Arc::default(), Instant::now());
        Self {
            service,
            shutdown,
            texts,
            body_bytes,
            small_writes,
            large_writes,
            reads,
            exports,
            streams,
            public_streams,
            started,
        }
    }

    /// Waits until the store is loaded.
    pub async fn loaded(&self) -> Result<()> {
        if !self.service.loaded.is_cancelled() {
            let loaded = self.shutdown.run_until_cancelled(self.service.loaded.cancelled()).await;
            loaded.ok_or_else(|| {
                Reason::Busy.because("the server stopped before it had loaded its store")
            })?;
        }
        Ok(())
    }

    /// Runs a write whose body is `bytes` long.
    pub async fn write<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(
            if bytes > SMALL_BODY_BYTES { &self.large_writes } else { &self.small_writes },
            work,
        )
        .await
    }

    /// Runs brief work that may wait for a lock. Long queries do not hold it up.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run(&self.reads, work).await
    }

    /// Waits for a permit, and then runs `work` on a thread that may block.
    pub async fn run<T: Send + 'static>(
        &self,
        permits: &Arc<Semaphore>,
        work: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let service = self.service.clone();
        run_blocking(permits, move || work(&service)).await
    }
}
