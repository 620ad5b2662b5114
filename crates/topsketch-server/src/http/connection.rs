//! Serves one HTTP connection, with timeouts for a slow client.

use std::io;
use std::net::TcpListener;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutStream;
use tokio_util::sync::CancellationToken;

use super::errors::{problem_json, status};
use super::peer::{Peer, SharedStream};
use super::{App, router};
use crate::error::{Reason, RequestError};
use crate::listener;
use crate::service::Service;

/// How long a client may take to send a request's headers, or pause in a body or in reading a
/// reply.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);

pub const MAX_HEAD_BYTES: usize = 64 << 10;

pub async fn serve(
    port: TcpListener,
    service: Arc<Service>,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let routes = TowerToHyperService::new(router(App::new(service.clone(), shutdown.clone())));
    let serve = |stream: TcpStream| {
        let (routes, service, shutdown) = (routes.clone(), service.clone(), shutdown.clone());
        async move {
            let stream = Arc::new(stream);
            let outcome = serve_requests(stream.clone(), routes, &shutdown).await;
            let mut stream = Arc::into_inner(stream)?;
            if outcome == Outcome::SlowHead {
                let error = Reason::Slow.because("the request's headers took over 10 seconds");
                service.metrics.refuse(&error);
                _ = timeout(CLIENT_TIMEOUT, stream.write_all(&last_reply(&error))).await;
            }
            Some(stream)
        }
    };
    listener::accept(port, &service, &shutdown, last_reply, serve).await
}

#[derive(PartialEq)]
enum Outcome {
    Ended,
    SlowHead,
}

async fn serve_requests(
    stream: Arc<TcpStream>,
    routes: TowerToHyperService<axum::Router>,
    shutdown: &CancellationToken,
) -> Outcome {
    let peer = Peer(Arc::downgrade(&stream));
    let routes = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer.clone());
        routes.call(request)
    });
    let mut stream = TimeoutStream::new(SharedStream(stream));
    stream.set_write_timeout(Some(CLIENT_TIMEOUT));
    let stream = pin!(stream);
    let mut connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT)
        // A client such as `nc` closes its sending side after its request, and still waits for the
        // reply.
        .half_close(true)
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), routes);
    let Some(served) = shutdown.run_until_cancelled(&mut connection).await else {
        Pin::new(&mut connection).graceful_shutdown();
        _ = connection.await;
        return Outcome::Ended;
    };
    // A connection that is merely idle has sent nothing to reply to.
    let is_slow = served.is_err_and(|error| error.is_timeout());
    if is_slow && !connection.into_parts().read_buf.is_empty() {
        Outcome::SlowHead
    } else {
        Outcome::Ended
    }
}

fn last_reply(error: &RequestError) -> Vec<u8> {
    let (status, body) = (status(error.reason), problem_json(error));
    let head = "content-type: application/json\r\nconnection: close";
    let retry = if status.is_server_error() { "retry-after: 1\r\n" } else { "" };
    format!("HTTP/1.1 {status}\r\n{head}\r\n{retry}content-length: {}\r\n\r\n{body}", body.len())
        .into()
}
