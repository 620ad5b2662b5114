//! Reads a request's body, within the limits on its size, its time, and the memory of all bodies
//! together.

use std::io::Read;
use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, header};
use flate2::read::MultiGzDecoder;
use futures_util::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};
use topsketch_engine::text::quoted;
use topsketch_wire::MAX_BODY_BYTES;

use super::App;
use super::connection::CLIENT_TIMEOUT;
use crate::charts::Claim;
use crate::error::{Reason, RequestError, Result, invalid};
use crate::store::ReceiptId;

pub const MAX_BYTES_AT_ONCE: usize = 8 * MAX_BODY_BYTES;

/// The time for a whole body. The largest then needs a little over 2 Mbit/s.
const BODY_TIMEOUT: Duration = Duration::from_secs(120);

const MAX_KEY_BYTES: usize = 255;

pub struct Body {
    pub bytes: Vec<u8>,
    _permits: OwnedSemaphorePermit,
}

impl FromRequest<App> for Body {
    type Rejection = RequestError;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let coding = request.headers().get(header::CONTENT_ENCODING);
        let is_gzip = match coding.map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"identity") => false,
            Some(b"gzip" | b"x-gzip") => true,
            Some(name) => {
                return Err(invalid(format!("a body is plain or gzip, not {}", quoted(name))));
            }
        };
        let announced = axum::body::HttpBody::size_hint(request.body()).lower();
        if announced > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let (mut chunks, deadline) =
            (request.into_body().into_data_stream(), Instant::now() + BODY_TIMEOUT);
        let mut bytes = Vec::with_capacity((announced as usize).min(256 << 10));
        let mut permits = reserve(app, 0)?;
        let slow =
            |_| Reason::Slow.because("the body paused for 10 seconds, or took 2 minutes in all");
        while let Some(chunk) =
            timeout_at(deadline.min(Instant::now() + CLIENT_TIMEOUT), chunks.next())
                .await
                .map_err(slow)?
        {
            let chunk =
                chunk.map_err(|error| invalid(format!("the body cannot be read: {error}")))?;
            if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                return Err(too_large());
            }
            permits.merge(reserve(app, chunk.len())?);
            bytes.extend_from_slice(&chunk);
        }
        if is_gzip {
            bytes = app.write(4 * bytes.len(), move |_| unzipped(&bytes)).await?;
            permits = reserve(app, bytes.len())?;
        } else if bytes.starts_with(b"\x1f\x8b") {
            return Err(invalid("the body is in gzip; say so with Content-Encoding: gzip"));
        }
        Ok(Self { bytes, _permits: permits })
    }
}

fn too_large() -> RequestError {
    Reason::TooLarge.because("the body is larger than 32 MiB; send it in parts")
}

fn reserve(app: &App, bytes: usize) -> Result<OwnedSemaphorePermit> {
    let permits = app.body_bytes.clone().try_acquire_many_owned(bytes as u32);
    permits.map_err(|_| {
        Reason::Busy.because("the server holds 256 MiB of request bodies already; try again")
    })
}

/// Files that were zipped apart and then joined are one body.
fn unzipped(gzip: &[u8]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = MultiGzDecoder::new(gzip).take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|error| invalid(format!("the body cannot be read as gzip: {error}")))?;
    if bytes.len() > MAX_BODY_BYTES { Err(too_large()) } else { Ok(bytes) }
}

impl Body {
    /// Frees the bytes. They still count towards the limit, since the parsed events use memory in
    /// their stead.
    pub fn discard(&mut self) {
        self.bytes = Vec::new();
    }

    /// The bytes without any byte order mark.
    pub fn content(&self) -> &[u8] {
        self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes)
    }

    pub fn text(&self) -> Result<&str> {
        str::from_utf8(self.content())
            .map_err(|error| invalid(format!("the body is not UTF-8: {error}")))
    }

    pub fn digest(&self) -> u128 {
        let half = |seed| {
            u128::from(rapidhash::v3::rapidhash_v3_seeded(
                &self.bytes,
                &rapidhash::v3::RapidSecrets::seed_cpp(seed),
            ))
        };
        half(0) << 64 | half(1)
    }

    /// The request's claim under its `Idempotency-Key`, if it has one.
    pub fn keyed(&self, headers: &HeaderMap) -> Result<Option<Claim>> {
        let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
            return Err(invalid(format!("an Idempotency-Key takes 1 to {MAX_KEY_BYTES} bytes")));
        }
        let (id, mark) = (ReceiptId::Key(key.as_bytes().into()), format!("{:x}", self.digest()));
        Ok(Some(Claim { id, number: 0, after: None, mark: Some(mark) }))
    }
}
