//! A pipe, read by a thread of its own. So reading overlaps counting, and a scan can stop while the
//! pipe is idle.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

use crate::progress::Progress;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;
/// What was written before a stop is still read: the chunks ahead, and the system's own buffer.
const CHUNKS_AFTER_STOP: usize = 2 * CHUNKS_AHEAD + 2;
const IDLE: Duration = Duration::from_millis(200);

pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: io::Cursor<Vec<u8>>,
    failure: Option<io::Error>,
    progress: Progress,
    /// After a stop: the time until which it still waits, and the number of chunks that it still
    /// takes.
    grace: Option<(Instant, usize)>,
    /// While this is set, an idle pipe gives `WouldBlock`.
    non_blocking: Arc<AtomicBool>,
}

impl Pipe {
    /// `open` runs on the pipe's thread, since opening a named pipe waits for its writer.
    pub fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        progress: Progress,
        non_blocking: Arc<AtomicBool>,
    ) -> Self {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        std::thread::spawn(move || {
            let pump = || {
                let (mut pipe, mut buffer) = (open()?, vec![0; CHUNK_BYTES]);
                loop {
                    match pipe.read(&mut buffer) {
                        Ok(0) => return Ok(()),
                        Ok(len) if sender.send(Ok(buffer[..len].to_vec())).is_err() => {
                            return Ok(());
                        }
                        Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                        _ => {}
                    }
                }
            };
            if let Err(error) = pump() {
                _ = sender.send(Err(error));
            }
        });
        Self {
            chunks,
            chunk: io::Cursor::default(),
            failure: None,
            progress,
            grace: None,
            non_blocking,
        }
    }

    /// The next chunk, or `None` at the end. Unless it `waits`, it also returns `None` when no
    /// chunk has arrived.
    fn next(&mut self, waits: bool) -> Option<io::Result<Vec<u8>>> {
        while !self.progress.is_stopped() {
            if !waits {
                return self.chunks.try_recv().ok();
            }
            match self.chunks.recv_timeout(IDLE) {
                Ok(chunk) => return Some(chunk),
                Err(_) if self.progress.is_stopped() => {}
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(_) if self.non_blocking.load(Relaxed) => {
                    return Some(Err(ErrorKind::WouldBlock.into()));
                }
                Err(_) => {}
            }
        }
        let (deadline, left) = self.grace.get_or_insert((Instant::now() + IDLE, CHUNKS_AFTER_STOP));
        *left = left.saturating_sub(1);
        let wait = deadline.saturating_duration_since(Instant::now());
        let chunk = (*left > 0).then(|| self.chunks.recv_timeout(wait).ok()).flatten();
        // This is an error instead of an end, since Ctrl-C also stops the writer, perhaps in the
        // middle of a record.
        chunk.or_else(|| Some(Err(io::Error::other("interrupted"))))
    }
}

impl Read for Pipe {
    /// Gives all that has arrived, and waits only if nothing has.
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut len = self.chunk.read(out)?;
        while len < out.len() && self.failure.is_none() {
            match self.next(len == 0) {
                Some(Ok(chunk)) => self.chunk = io::Cursor::new(chunk),
                Some(Err(error)) => self.failure = Some(error),
                None => break,
            }
            len += self.chunk.read(&mut out[len..])?;
        }
        self.progress.add_bytes(len);
        self.failure.take_if(|_| len == 0).map_or(Ok(len), Err)
    }
}
