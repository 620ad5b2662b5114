//! Keys of each type, to and from the bytes that the command line deals in.

use anyhow::{Context, Result};
use clap::ValueEnum;
use topsketch::{AsKey, Key};
use topsketch_input::quoted;

/// What keys on the command line stand for.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum KeySpelling {
    /// As written: Spark's strings, and binaries that can be typed
    #[value(aliases = ["string", "str", "bytes", "binary"])]
    Text,
    /// Whole numbers in decimal: Spark's byte, short, int and long
    #[value(aliases = ["int", "long", "i64", "signed"])]
    Integer,
    /// Bytes in hexadecimal
    Hex,
}

pub trait TypedKey: Key<Owned: AsKey<Self> + Clone> {
    const NAME: &str;

    fn parse(key: &[u8]) -> Result<Self::Owned>;

    fn bytes(key: Self::Owned) -> Vec<u8>;
}

impl TypedKey for [u8] {
    const NAME: &str = "bytes";

    fn parse(key: &[u8]) -> Result<Vec<u8>> {
        Ok(key.into())
    }

    fn bytes(key: Vec<u8>) -> Vec<u8> {
        key
    }
}

macro_rules! written_key {
    ($($type:ty: $name:literal, $what:literal;)*) => {$(
        impl TypedKey for $type {
            const NAME: &str = $name;

            fn parse(key: &[u8]) -> Result<Self::Owned> {
                let parsed = str::from_utf8(key).ok().and_then(|key| key.parse().ok());
                parsed.with_context(|| format!("the key {} is not {}", quoted(key), $what))
            }

            fn bytes(key: Self::Owned) -> Vec<u8> {
                key.to_string().into()
            }
        }
    )*};
}

written_key! {
    str: "text", "UTF-8 text";
    u64: "unsigned", "an unsigned 64-bit integer";
    i64: "signed", "a signed 64-bit integer";
}
