//! The saved form's envelope, which every kind of summary shares. `docs/format.md` gives each byte.

mod reader;
pub mod stream;
mod writer;

use std::fmt;

pub use reader::Reader;
pub use writer::Writer;

use crate::error::{Error, Result};
use crate::key::KeyType;
use crate::top_k::Algorithm;

/// The first byte is not text, and the last two show a change of line ends.
const MAGIC: &[u8; 8] = b"\x89TOPSK\r\n";
pub const VERSION: u16 = 1;
const LENGTH_AT: usize = 12;
const HEADER_BYTES: usize = 36;
const CHECKSUM_BYTES: usize = 4;
/// Added to the number of the kind.
const BUNDLE: u8 = 0x80;

/// A kind's or a key type's number is its place here, from 1. Only add to the end.
const KINDS: [Kind; 7] = [
    Kind::TopK(Algorithm::Leaders),
    Kind::TopK(Algorithm::SpaceSaving),
    Kind::TopK(Algorithm::MisraGries),
    Kind::TopK(Algorithm::CountMin),
    Kind::TopK(Algorithm::HeavyKeeper),
    Kind::CountMin,
    Kind::ConservativeCountMin,
];
const KEY_TYPES: [KeyType; 4] = [KeyType::Bytes, KeyType::Text, KeyType::Unsigned, KeyType::Signed];

/// The type that saved bytes load as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A [`TopK`](crate::TopK).
    TopK(Algorithm),
    /// A plain [`CountMin`](crate::CountMin).
    CountMin,
    /// A [`CountMin`](crate::CountMin) with [`Conservative`](crate::Conservative) updates.
    ConservativeCountMin,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TopK(algorithm) => write!(f, "a {algorithm} top-K"),
            Self::CountMin => f.write_str("a plain Count-Min"),
            Self::ConservativeCountMin => f.write_str("a conservative Count-Min"),
        }
    }
}

/// What saved bytes hold, for programs that load whatever they are given.
///
/// ```
/// use topsketch::{Algorithm, Header, KeyType, Kind, TopK};
///
/// let header = Header::read(&TopK::<u64>::new().to_bytes())?;
/// assert_eq!((header.kind, header.key_type), (Kind::TopK(Algorithm::Leaders), KeyType::Unsigned));
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The kind of summary.
    pub kind: Kind,
    /// Whether it is a [`Bundle`](crate::Bundle) of that kind.
    pub bundle: bool,
    /// The type of its keys.
    pub key_type: KeyType,
    /// The seed of its hash.
    pub seed: u64,
    /// The sum of all its weights.
    pub total: u64,
}

impl Header {
    /// Checks that `bytes` are a whole, unaltered saved summary, and reads their header.
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let is_sound = || {
            let (content, checksum) = bytes.split_at(bytes.len() - CHECKSUM_BYTES);
            crc32fast::hash(content).to_le_bytes() == checksum
        };
        Self::check(Self::start(bytes)?, bytes.len() as u64, is_sound)
    }

    /// The header's bytes, if they start a saved summary of a version that we read.
    fn start(bytes: &[u8]) -> Result<&[u8; HEADER_BYTES]> {
        let Some(header) = bytes.first_chunk::<HEADER_BYTES>() else {
            let cut = !bytes.is_empty() && bytes.iter().zip(MAGIC).all(|(a, b)| a == b);
            return Err(if cut { Error::damaged("it is cut short") } else { Error::Foreign });
        };
        if !header.starts_with(MAGIC) {
            return Err(Error::Foreign);
        }
        match u16::from_le_bytes([header[8], header[9]]) {
            version if version > VERSION => Err(Error::Newer { version }),
            _ => Ok(header),
        }
    }

    /// Reads the header of `found` bytes, whose checksum `is_sound` or not.
    fn check(
        header: &[u8; HEADER_BYTES],
        found: u64,
        is_sound: impl FnOnce() -> bool,
    ) -> Result<Self> {
        let length = word(header, LENGTH_AT);
        if found != length {
            let fault = if found < length { "it is cut short" } else { "more follows its end" };
            return Err(Error::damaged(format_args!("{fault}, at {found} bytes of {length}")));
        }
        if found < (HEADER_BYTES + CHECKSUM_BYTES) as u64 || !is_sound() {
            return Err(Error::damaged("its checksum does not match"));
        }
        Self::parse(header)
    }

    fn parse(header: &[u8; HEADER_BYTES]) -> Result<Self> {
        let (bundle, kind, key_type) = (header[10] & BUNDLE != 0, header[10] & !BUNDLE, header[11]);
        if header[8..10] != VERSION.to_le_bytes() || kind == 0 || key_type == 0 {
            return Err(Error::damaged("its version, kind or key type does not exist"));
        }
        match (KINDS.get(usize::from(kind - 1)), KEY_TYPES.get(usize::from(key_type - 1))) {
            (Some(&kind), Some(&key_type)) => {
                Ok(Self { kind, bundle, key_type, seed: word(header, 20), total: word(header, 28) })
            }
            _ => Err(Error::Newer { version: VERSION }),
        }
    }

    pub(crate) fn wrong_kind(&self, expected: impl fmt::Display) -> Error {
        let found = if self.bundle { "a bundle".into() } else { self.kind.to_string() };
        Error::WrongKind { expected: expected.to_string(), found }
    }
}

fn word(header: &[u8; HEADER_BYTES], at: usize) -> u64 {
    u64::from_le_bytes(std::array::from_fn(|byte| header[at + byte]))
}
