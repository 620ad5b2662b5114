//! A pipe, read by a thread of its own. So reading overlaps counting, and a scan can stop while the
//! pipe is idle.

use std::io::{self, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use crate::progress::Progress;

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 16;
const IDLE: Duration = Duration::from_millis(200);

pub struct Pipe {
    chunks: Receiver<io::Result<Vec<u8>>>,
    chunk: io::Cursor<Vec<u8>>,
    failure: Option<io::Error>,
    progress: Progress,
    /// While this is set, an idle pipe gives `WouldBlock`.
    impatient: Arc<AtomicBool>,
}

impl Pipe {
    /// `open` runs on the pipe's thread, since opening a named pipe waits for its writer.
    pub fn new<R: Read>(
        open: impl FnOnce() -> io::Result<R> + Send + 'static,
        progress: Progress,
        impatient: Arc<AtomicBool>,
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
        Self { chunks, chunk: io::Cursor::default(), failure: None, progress, impatient }
    }

    /// The next chunk, or `None` at the end.
    fn wait(&self) -> Option<io::Result<Vec<u8>>> {
        loop {
            match self.chunks.recv_timeout(IDLE) {
                Ok(chunk) => return Some(chunk),
                // Ctrl-C also ends the writer, perhaps in the middle of a record.
                Err(_) if self.progress.is_stopped() => {
                    return Some(Err(io::Error::other("interrupted")));
                }
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(_) if self.impatient.load(Relaxed) => {
                    return Some(Err(ErrorKind::WouldBlock.into()));
                }
                Err(_) => {}
            }
        }
    }
}

impl Read for Pipe {
    /// Gives all that has arrived, and waits only if nothing has.
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let mut len = self.chunk.read(out)?;
        while len < out.len() && self.failure.is_none() {
            match if len == 0 { self.wait() } else { self.chunks.try_recv().ok() } {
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
