//! Long replies, which a thread writes as fast as the client takes them.

use std::io::{self, BufWriter};

use axum::body::{Body, Bytes};
use futures_util::stream;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio::time::timeout;

use super::App;
use super::connection::CLIENT_TIMEOUT;
use crate::error::{Reason, Result};

#[derive(utoipa::ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct Binary(Vec<u8>);

/// The most downloads at once. Each holds a thread, and the slices or the file that it sends.
pub const MAX_EXPORTS: usize = 8;

/// Hands a reply's bytes on as the client takes them.
pub struct Chunks(mpsc::Sender<Bytes>);

impl io::Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .blocking_send(Bytes::copy_from_slice(bytes))
            .map(|()| bytes.len())
            .map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Permission to send one long reply.
pub struct Download {
    _permit: OwnedSemaphorePermit,
}

impl Download {
    pub async fn start(app: &App) -> Result<Self> {
        match timeout(CLIENT_TIMEOUT, app.exports.clone().acquire_owned()).await {
            Ok(Ok(_permit)) => Ok(Self { _permit }),
            _ => Err(Reason::Busy
                .because(format!("{MAX_EXPORTS} other exports are under way; try again"))),
        }
    }

    /// If `write` fails, the body ends short, which its length or its checksum shows.
    pub fn send(
        self,
        write: impl FnOnce(BufWriter<Chunks>) -> anyhow::Result<()> + Send + 'static,
    ) -> Body {
        let (sender, mut chunks) = mpsc::channel(4);
        tokio::task::spawn_blocking(move || {
            _ = write(BufWriter::with_capacity(64 << 10, Chunks(sender)));
            drop(self);
        });
        Body::from_stream(stream::poll_fn(move |context| {
            chunks.poll_recv(context).map(|chunk| chunk.map(io::Result::Ok))
        }))
    }
}
