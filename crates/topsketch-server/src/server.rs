//! A server's threads, from its start to its graceful end.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Builder;
use tokio_util::sync::CancellationToken;

use crate::charts::SettingsRequest;
use crate::config::Config;
use crate::service::Service;
use crate::store::Folder;
use crate::{http, redis};

const TICK: Duration = Duration::from_millis(100);

/// Half of the second that a power cut may cost, which leaves the other half for the sync itself.
const SYNC_EVERY: Duration = Duration::from_millis(500);

pub struct Server {
    service: Arc<Service>,
    folder: Option<Folder>,
}

pub struct Ports {
    pub http: TcpListener,
    pub redis: Option<TcpListener>,
}

impl Server {
    /// Locks the data folder. [`Self::run`] loads it.
    pub fn open(config: Config) -> Result<Self> {
        let folder = config.data.as_deref().map(Folder::claim).transpose()?;
        Ok(Self { service: Service::new(config).into(), folder })
    }

    /// Creates a chart for the demo: public, with a window of one hour, and keeping three hours.
    /// Only a server without a data folder can do this before it runs.
    pub fn create_chart(&self, name: &str) -> Result<()> {
        let settings =
            &SettingsRequest { keep: Some("3h".into()), public: Some(true), ..Default::default() };
        Ok(self.service.write(|writer| self.service.create(writer, name, settings)).map(drop)?)
    }

    /// Restores what is stored while the ports already answer, and serves until `stop` is set.
    /// Requests under way then finish, and all is saved.
    pub fn run(self, ports: Ports, stop: &AtomicBool) -> Result<()> {
        let (Self { service, folder }, shutdown) = (self, CancellationToken::new());
        let runtime = Builder::new_multi_thread().max_blocking_threads(64).enable_all().build()?;
        let repeat = |period, what, work: &dyn Fn() -> Result<()>| {
            while !stop.load(Relaxed) {
                if let Err(error) = work() {
                    service.metrics.store_failures.inc();
                    tracing::error!(cause = format!("{error:#}"), "{what} failed");
                }
                thread::sleep(period);
            }
        };
        thread::scope(|scope| {
            scope.spawn(|| repeat(SYNC_EVERY, "a sync", &|| Ok(service.sync()?)));
            let maintenance = scope.spawn(|| {
                let _shutdown = shutdown.drop_guard_ref();
                service.load(folder).inspect_err(|_| stop.store(true, Relaxed))?;
                tracing::info!(charts = service.list().len(), "started");
                repeat(TICK, "a checkpoint", &|| service.maintain(false));
                anyhow::Ok(())
            });
            // If either port fails, the whole server stops.
            let end =
                |served: std::io::Result<()>| served.inspect_err(|_| stop.store(true, Relaxed));
            let (for_redis, redis_shutdown) = (service.clone(), shutdown.clone());
            let redis = ports.redis.map(|port| {
                scope.spawn(move || end(redis::serve(port, for_redis, redis_shutdown)))
            });
            end(runtime.block_on(http::serve(ports.http, service.clone(), shutdown.clone())))?;
            redis.map_or(Ok(()), |thread| thread.join().expect("the Redis port panicked"))?;
            maintenance.join().expect("the store panicked")
        })?;
        drop(runtime);
        // The journal has every change, so a checkpoint only makes the next start quicker.
        if let Err(error) = service.maintain(true) {
            tracing::warn!(cause = format!("{error:#}"), "the last checkpoint failed");
        }
        service.sync().context("cannot sync the store")?;
        tracing::info!("stopped");
        Ok(())
    }
}
