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
use super::session::{Session, Turned};
use crate::error::{Reason, RequestError};
use crate::listener;
use crate::queries::Asker;
use crate::service::Service;

const READ_BYTES: usize = 16 << 10;

/// Clients send a whole pipeline before they read, so replies wait in memory up to this. Past it, no
/// more requests run until the client has read some.
const MAX_UNREAD_BYTES: usize = 64 << 20;

/// What any connection may hold, and what all may hold together beyond that.
const OWN_BYTES: usize = 1 << 20;
const SHARED_BYTES: usize = 1 << 30;

/// How long a client may leave replies unread or a large request unfinished, or take to authenticate.
const PATIENCE: Duration = Duration::from_secs(30);

pub fn serve(
    port: TcpListener,
    service: Arc<Service>,
    ending: CancellationToken,
) -> io::Result<()> {
    let (shared, last_id) = (Arc::new(AtomicUsize::new(0)), Cell::new(0));
    let turn_away = |_: &RequestError| b"-ERR max number of clients reached\r\n".to_vec();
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
            share: Share { all: shared.clone(), own: 0 },
        };
        let ending = ending.clone();
        async move {
            let loaded = connection.service.loaded.clone();
            ending.run_until_cancelled(loaded.cancelled()).await?;
            _ = connection.run(ending).await;
            Some(connection.stream)
        }
    };
    let runtime = Builder::new_current_thread().max_blocking_threads(32).enable_all().build()?;
    runtime.block_on(listener::accept(port, &service, &ending, turn_away, serve))
}

struct Connection {
    stream: TcpStream,
    session: Session,
    service: Arc<Service>,
    parser: Parser,
    input: Vec<u8>,
    /// Of `input`, what has been run; of `out`, what has been sent.
    taken: usize,
    out: Replies,
    sent: usize,
    share: Share,
}

/// A connection's part of [`SHARED_BYTES`].
struct Share {
    all: Arc<AtomicUsize>,
    own: usize,
}

impl Share {
    /// Gives false if it grew past the limit.
    fn set(&mut self, bytes: usize) -> bool {
        let before = std::mem::replace(&mut self.own, bytes);
        bytes == before || {
            let all = self.all.fetch_add(bytes.wrapping_sub(before), Relaxed) - before + bytes;
            bytes < before || all <= SHARED_BYTES
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl Connection {
    async fn run(&mut self, ending: CancellationToken) -> io::Result<()> {
        let (mut ending, deadline) = (pin!(ending.cancelled()), Instant::now() + PATIENCE);
        while !self.session.is_closing {
            let unread = self.out.bytes.len() - self.sent;
            let is_stalling = unread > 0 || self.input.len() > OWN_BYTES;
            self.input.reserve(READ_BYTES);
            let (mut reader, mut writer) = self.stream.split();
            tokio::select! {
                biased;
                () = &mut ending => break,
                sent = writer.write(&self.out.bytes[self.sent..]), if unread > 0 => self.sent += sent?,
                read = reader.read_buf(&mut self.input), if unread < MAX_UNREAD_BYTES => {
                    if read? == 0 {
                        break;
                    }
                }
                () = async { sleep(PATIENCE).await }, if is_stalling => return self.cut_off("it stalled"),
                () = async { sleep_until(deadline).await }, if !self.session.is_authenticated() => {
                    return self.cut_off("it did not authenticate");
                }
            }
            self.answer().await?;
            self.tidy();
        }
        while self.sent < self.out.bytes.len() {
            self.sent +=
                timeout(PATIENCE, self.stream.write(&self.out.bytes[self.sent..])).await??;
        }
        Ok(())
    }

    fn cut_off(&self, cause: &str) -> io::Result<()> {
        self.service.metrics.refuse(&Reason::Slow.because(cause));
        Ok(())
    }

    /// Runs the whole requests that have come, and sends what the socket takes.
    async fn answer(&mut self) -> io::Result<()> {
        while self.taken < self.input.len()
            && self.out.bytes.len() - self.sent < MAX_UNREAD_BYTES
            && !self.session.is_closing
        {
            let before = self.out.bytes.len();
            let Turned { taken, has_written, awaits_commit } = self.session.take_turn(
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
                if let Err(refusal) = self.service.commit()
                    && has_written
                {
                    self.out.bytes.truncate(before);
                    self.out.error(format!(
                        "MISCONF {refusal}. The commands still unanswered may or may not count"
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

    /// Puts the answers of the turn's questions in their places.
    async fn run_jobs(&mut self) -> io::Result<()> {
        while let Some((at, is_resp3, (snapshot, question))) = self.out.last_job() {
            let asked = snapshot.taken;
            let answer = self.service.queries.answer(snapshot, question, asked, Asker::Request);
            let answer = listener::while_wanted(listener::client_ended(&self.stream), answer)
                .await
                .ok_or(ErrorKind::ConnectionAborted)?;
            let reply = spawn_blocking(move || match answer {
                Ok((json, _)) => Replies::of_job(is_resp3, Ok(&json)),
                Err(refusal) => Replies::of_job(is_resp3, Err(refusal)),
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

    /// Frees what is done with, and ends a connection that holds too much.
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
            let refusal =
                Reason::Busy.because("clients hold 1 GiB of requests and replies already");
            self.service.metrics.refuse(&refusal);
            self.out.bytes.truncate(self.sent);
            self.session.is_closing = true;
        }
    }
}
