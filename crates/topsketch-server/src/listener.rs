//! Accepts connections up to the limit, and lets them finish at the end.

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

/// Connections over the limit that may linger at once. Still more are just closed.
const MOST_TURNED_AWAY: usize = 128;

/// `serve` gives the connection back when it is done. `turn_away` words a refusal in its protocol.
pub async fn accept<F: Future<Output = Option<TcpStream>> + Send + 'static>(
    listener: std::net::TcpListener,
    service: &Service,
    ending: &CancellationToken,
    turn_away: impl Fn(&RequestError) -> Vec<u8>,
    serve: impl Fn(TcpStream) -> F,
) -> io::Result<()> {
    listener.set_nonblocking(true)?;
    let (listener, tasks, most) =
        (TcpListener::from_std(listener)?, TaskTracker::new(), service.config.limits.connections);
    let [places, exits] = [most, MOST_TURNED_AWAY].map(|count| Arc::new(Semaphore::new(count)));
    while let Some(accepted) = ending.run_until_cancelled(listener.accept()).await {
        let Ok((mut stream, _)) = accepted else {
            // The process is short of files or memory, and would only fail again at once.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        if let Ok(place) = places.clone().try_acquire_owned() {
            let (serving, open, ending) =
                (serve(stream), service.metrics.connections.clone(), ending.clone());
            tasks.spawn(async move {
                open.inc();
                if let Some(stream) = serving.await {
                    ending.run_until_cancelled(close(stream)).await;
                }
                open.dec();
                drop(place);
            });
            continue;
        }
        let refusal =
            Reason::Busy.because(format!("the server has its --max-connections of {most}"));
        service.metrics.refuse(&refusal);
        if let Ok(exit) = exits.clone().try_acquire_owned() {
            let reply = turn_away(&refusal);
            tokio::spawn(async move {
                _ = timeout(LINGER, stream.write_all(&reply)).await;
                close(stream).await;
                drop(exit);
            });
        }
    }
    drop(listener);
    tasks.close();
    _ = timeout(GRACE, tasks.wait()).await;
    Ok(())
}

/// A client that has left cannot be told from one that has only ended its side, as `nc` does once it has
/// asked. So that gets this long for its answer.
const AFTER_END: Duration = Duration::from_secs(1);

/// Gives up on `work` a moment after the client has `ended` its side.
pub async fn while_wanted<T>(
    ended: impl Future<Output = ()>,
    work: impl Future<Output = T>,
) -> Option<T> {
    let unwanted = async {
        ended.await;
        tokio::time::sleep(AFTER_END).await;
    };
    tokio::select! {
        biased;
        done = work => Some(done),
        () = unwanted => None,
    }
}

/// Returns once the client has ended its side, unless it has sent more first.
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
