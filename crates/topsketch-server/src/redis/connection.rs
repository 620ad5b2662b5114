//! One connection's buffers, and the one thread that serves them all.

use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Builder;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use super::replies::Replies;
use super::request::Parser;
use super::session::{Executed, Session};
use crate::error::{Reason, RequestError};
use crate::listener;
use crate::queries::QuerySource;
use crate::service::Service;

const READ_BYTES: usize = 16 << 10;

/// Clients send a whole pipeline before they read, so replies wait in memory up to this. Past it, no
/// more requests run until the client has read some.
const MAX_UNREAD_BYTES: usize = 64 << 20;

/// The memory that any connection may use, and what all connections may use together beyond that.
const OWN_BYTES: usize = 1 << 20;
const SHARED_BYTES: usize = 1 << 30;

/// How long a client may leave replies unread or a large request unfinished, or take to authenticate.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn serve(
    port: TcpListener,
    service: Arc<Service>,
    shutdown: CancellationToken,
) -> io::Result<()> {
    let (shared, last_id) = (Arc::new(AtomicUsize::new(0)), Cell::new(0));
    let reject = |_: &RequestError| b"-ERR max number of clients reached\r\n".to_vec();
    let serve = |stream| {
        last_id.set(last_id.get() + 1);
        let mut connection = Connection {
            stream,
            session: Session::new(last_id.get(), &service),
            service: service.clone(),
            parser: Parser::default(),
            input: Vec::new(),
            taken: 0,
            out: Replies::default(),
            sent: 0,
            share: BufferShare { all: shared.clone(), own: 0 },
        };
        let shutdown = shutdown.clone();
        async move {
            let loaded = connection.service.loaded.clone();
            shutdown.run_until_cancelled(loaded.cancelled()).await?;
            _ = connection.run(shutdown).await;
            Some(connection.stream)
        }
    };
    let runtime = Builder::new_current_thread().max_blocking_threads(32).enable_all().build()?;
    runtime.block_on(listener::accept(port, &service, &shutdown, reject, serve))
}

struct Connection {
    stream: TcpStream,
    session: Session,
    service: Arc<Service>,
    parser: Parser,
    input: Vec<u8>,
    /// How many bytes of `input` have been run. Likewise `sent` counts the bytes of `out`.
    taken: usize,
    out: Replies,
    sent: usize,
    share: BufferShare,
}

/// A connection's part of [`SHARED_BYTES`].
struct BufferShare {
    all: Arc<AtomicUsize>,
    own: usize,
}

impl BufferShare {
    /// Returns false if the share grew and all shares together are over the limit.
    fn set(&mut self, bytes: usize) -> bool {
        let before = std::mem::replace(&mut self.own, bytes);
        bytes == before || {
            let all = self.all.fetch_add(bytes.wrapping_sub(before), Relaxed) - before + bytes;
            bytes < before || all <= SHARED_BYTES
        }
    }
}

impl Drop for BufferShare {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Connection {
    async fn run(&mut self, shutdown: CancellationToken) -> io::Result<()> {
        let (mut shutdown, deadline) =
            (pin!(shutdown.cancelled()), Instant::now() + CLIENT_TIMEOUT);
        while !self.session.is_closing {
            let unread = self.out.bytes.len() - self.sent;
            let is_stalling = unread > 0 || self.input.len() > OWN_BYTES;
            self.input.reserve(READ_BYTES);
            let (mut reader, mut writer) = self.stream.split();
            tokio::select! {
                biased;
                () = &mut shutdown => break,
                sent = writer.write(&self.out.bytes[self.sent..]), if unread > 0 => self.sent += sent?,
                read = reader.read_buf(&mut self.input), if unread < MAX_UNREAD_BYTES => {
                    if read? == 0 {
                        break;
                    }
                }
                () = async { sleep(CLIENT_TIMEOUT).await }, if is_stalling => return self.cut_off("a Redis client stalled"),
                () = async { sleep_until(deadline).await }, if !self.session.is_authenticated() => {
                    return self.cut_off("a Redis client did not authenticate");
                }
            }
            self.answer().await?;
            self.tidy();
        }
        while self.sent < self.out.bytes.len() {
            self.sent +=
                timeout(CLIENT_TIMEOUT, self.stream.write(&self.out.bytes[self.sent..])).await??;
        }
        Ok(())
    }

    fn cut_off(&self, cause: &str) -> io::Result<()> {
        self.service.metrics.refuse(&Reason::Slow.because(cause));
        Ok(())
    }

    /// Runs the complete requests that have arrived, and sends as much as the socket accepts.
    async fn answer(&mut self) -> io::Result<()> {
        while self.taken < self.input.len()
            && self.out.bytes.len() - self.sent < MAX_UNREAD_BYTES
            && !self.session.is_closing
        {
            let before = self.out.bytes.len();
            let Executed { taken, has_written, awaits_commit } = self.session.run_requests(
                &self.service,
                &mut self.parser,
                &self.input[self.taken..],
                &mut self.out,
            );
            self.taken += taken;
            self.run_jobs().await?;
            if awaits_commit {
                // Every other client that is ready runs first, and one commit serves them all.
                yield_now().await;
                if let Err(error) = self.service.commit()
                    && has_written
                {
                    self.out.bytes.truncate(before);
                    self.out.error(format!(
                        "MISCONF {error}. The commands still unanswered may or may not count"
                    ));
                    self.session.is_closing = true;
                }
            } else if taken > 0 && self.taken < self.input.len() {
                yield_now().await;
            }
            self.send()?;
            if taken == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Runs the deferred queries, and inserts their answers among the replies.
    async fn run_jobs(&mut self) -> io::Result<()> {
        while let Some((at, is_resp3, (snapshot, query))) = self.out.last_job() {
            let asked = snapshot.taken;
            let answer = self.service.queries.answer(snapshot, query, asked, QuerySource::Request);
            let answer =
                listener::until_client_leaves(listener::client_ended(&self.stream), answer)
                    .await
                    .ok_or(ErrorKind::ConnectionAborted)?;
            let reply = spawn_blocking(move || match answer {
                Ok((json, _)) => Replies::of_job(is_resp3, Ok(&json)),
                Err(error) => Replies::of_job(is_resp3, Err(error)),
            });
            self.out.bytes.splice(at..at, reply.await?);
        }
        Ok(())
    }

    fn send(&mut self) -> io::Result<()> {
        if self.sent < self.out.bytes.len() {
            match self.stream.try_write(&self.out.bytes[self.sent..]) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                sent => self.sent += sent?,
            }
        }
        Ok(())
    }

    /// Frees the parts of the buffers that are done with, and closes a connection that uses too
    /// much memory.
    fn tidy(&mut self) {
        for (buffer, done) in
            [(&mut self.input, &mut self.taken), (&mut self.out.bytes, &mut self.sent)]
        {
            if *done > 0 && *done >= buffer.len() / 2 {
                buffer.drain(..std::mem::take(done));
                buffer.shrink_to((2 * buffer.len()).max(OWN_BYTES / 4));
            }
        }
        self.parser.shrink();
        let held =
            self.input.len() + self.out.bytes.len() + self.parser.bytes() + self.session.bytes();
        if !self.share.set(held.saturating_sub(OWN_BYTES)) {
            let error = Reason::Busy.because("clients hold 1 GiB of requests and replies already");
            self.service.metrics.refuse(&error);
            self.out.bytes.truncate(self.sent);
            self.session.is_closing = true;
        }
    }
}
