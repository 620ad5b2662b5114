//! Accepts connections up to the limit, and lets them finish at shutdown.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::error::{Reason, RequestError};
use crate::service::Service;

/// How long requests may take to finish once the server stops.
const GRACE: Duration = Duration::from_secs(10);

const LINGER: Duration = Duration::from_secs(2);

/// How many rejected connections may be getting their error reply at once. Any more are closed
/// without one.
const MAX_REJECTING: usize = 128;

/// `serve` returns the socket when it is done with it. `reject` encodes an error in the port's
/// protocol, for a connection over the limit.
pub async fn accept<F: Future<Output = Option<TcpStream>> + Send + 'static>(
    listener: std::net::TcpListener,
    service: &Service,
    shutdown: &CancellationToken,
    reject: impl Fn(&RequestError) -> Vec<u8>,
    serve: impl Fn(TcpStream) -> F,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, tasks, most) =
        (TcpListener::from_std(listener)?, TaskTracker::new(), service.config.limits.connections);
    let [permits, reject_permits] =
        [most, MAX_REJECTING].map(|count| Arc::new(Semaphore::new(count)));
    while let Some(accepted) = shutdown.run_until_cancelled(listener.accept()).await {
        let Ok((mut stream, _)) = accepted else {
            // The process is short of files or memory, and would only fail again at once.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        if let Ok(permit) = permits.clone().try_acquire_owned() {
            let (serving, open, shutdown) =
                (serve(stream), service.metrics.connections.clone(), shutdown.clone());
            tasks.spawn(async move {
                open.inc();
                if let Some(stream) = serving.await {
                    shutdown.run_until_cancelled(close(stream)).await;
                }
                open.dec();
                drop(permit);
            });
            continue;
        }
        let error = Reason::Busy.because(format!(
            "the server has reached its --max-connections of {most}; try again, or raise that limit"
        ));
        service.metrics.refuse(&error);
        if let Ok(permit) = reject_permits.clone().try_acquire_owned() {
            let reply = reject(&error);
            tokio::spawn(async move {
                _ = timeout(LINGER, stream.write_all(&reply)).await;
                close(stream).await;
                drop(permit);
            });
        }
    }
    drop(listener);
    tasks.close();
    _ = timeout(GRACE, tasks.wait()).await;
    Ok(())
}

/// How long a client that has closed its sending side still gets for its answer. Such a client,
/// `nc` for one, looks the same as a client that has left.
const HALF_CLOSE_GRACE: Duration = Duration::from_secs(1);

/// Runs `work`, but abandons it [`HALF_CLOSE_GRACE`] after the client has `ended` its sending side.
pub async fn until_client_leaves<T>(
    ended: impl Future<Output = ()>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let unwanted = async {
        ended.await;
        tokio::time::sleep(HALF_CLOSE_GRACE).await;
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = unwanted => None,
    }
}

/// Returns once the client has closed its sending side. Never returns if more data comes first.
pub async fn client_ended(stream: &TcpStream) {
    if stream.peek(&mut [0]).await.is_ok_and(|len| len > 0) {
        std::future::pending().await
    }
}

/// Closing with input unread would reset the connection, and the client could lose the last reply.
async fn close(mut stream: TcpStream) {
    _ = stream.shutdown().await;
    _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
