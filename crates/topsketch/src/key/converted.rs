//! Types of key that are counted as a 64-bit integer, or as bytes.
//!
//! The bytes of a key are saved, so they never change. They sort as the key does, and no key's are the start
//! of another's, so a tuple is its parts one after another.

use std::borrow::Borrow;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use smallvec::SmallVec;

use super::{AsKey, Key, KeyType, Sealed};
use crate::store::{ByteStore, IntegerStore};

/// Two addresses and their ports need no allocation.
pub type Encoded = SmallVec<[u8; 48]>;

/// A part of a tuple that is a [`Key`]: an integer, an IP address, a `String` or a `Vec<u8>`. A tuple has
/// two to four.
pub trait KeyPart: Encoding {}

pub trait Encoding: Clone + 'static {
    fn encode(&self, out: &mut Encoded);

    /// Takes one off the start of `bytes`.
    fn decode(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! number_parts {
    ($($part:ty as $number:ty),*) => {$(
        impl KeyPart for $part {}

        /// With the bit of the least number flipped, negative numbers sort first.
        impl Encoding for $part {
            #[inline]
            fn encode(&self, out: &mut Encoded) {
                out.extend_from_slice(&(<$number>::from(*self) ^ <$number>::MIN).to_be_bytes());
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                let own;
                (own, *bytes) = bytes.split_first_chunk()?;
                Some((<$number>::from_be_bytes(*own) ^ <$number>::MIN).into())
            }
        }
    )*};
}

number_parts!(
    u8 as u8,
    u16 as u16,
    u32 as u32,
    u64 as u64,
    u128 as u128,
    Ipv4Addr as u32,
    Ipv6Addr as u128
);
number_parts!(i8 as i8, i16 as i16, i32 as i32, i64 as i64, i128 as i128);

impl KeyPart for IpAddr {}

impl Encoding for IpAddr {
    #[inline]
    fn encode(&self, out: &mut Encoded) {
        match *self {
            Self::V4(address) => (4u8, address).encode(out),
            Self::V6(address) => (6u8, address).encode(out),
        }
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        match u8::decode(bytes)? {
            4 => Ipv4Addr::decode(bytes).map(Self::V4),
            6 => Ipv6Addr::decode(bytes).map(Self::V6),
            _ => None,
        }
    }
}

/// A string ends with two zeros, and a zero of its own is followed by 255.
fn encode_string(string: &[u8], out: &mut Encoded) {
    for piece in string.split(|&byte| byte == 0) {
        out.extend_from_slice(piece);
        out.extend_from_slice(&[0, u8::MAX]);
    }
    out.pop();
    out.push(0);
}

impl KeyPart for Vec<u8> {}

impl Encoding for Vec<u8> {
    fn encode(&self, out: &mut Encoded) {
        encode_string(self, out);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let mut string = Vec::new();
        loop {
            match u8::decode(bytes)? {
                0 => match u8::decode(bytes)? {
                    0 => return Some(string),
                    u8::MAX => string.push(0),
                    _ => return None,
                },
                byte => string.push(byte),
            }
        }
    }
}

impl KeyPart for String {}

impl Encoding for String {
    fn encode(&self, out: &mut Encoded) {
        encode_string(self.as_bytes(), out);
    }

    fn decode(bytes: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::decode(bytes)?).ok()
    }
}

fn decode_whole<T: Encoding>(mut bytes: &[u8]) -> Option<T> {
    T::decode(&mut bytes).filter(|_| bytes.is_empty())
}

/// Makes `$key` a key that is held as `$held`. `$to_raw` gives that, and `$from_raw` perhaps the key.
macro_rules! converted_key {
    (<$($part:ident),*> $key:ty, $store:ty, $key_type:ident, $held:ty, $to_raw:expr, $from_raw:expr) => {
        impl<$($part: KeyPart),*> Key for $key {}

        impl<$($part: KeyPart),*> Sealed for $key {
            type Store = $store;
            type Held<'a> = $held;

            const TYPE: KeyType = KeyType::$key_type;

            #[inline(always)]
            fn raw(&self) -> $held {
                $to_raw(self)
            }

            fn from_raw(raw: &super::RawOf<Self>) -> Self {
                $from_raw(raw).expect("a key is checked when it is loaded")
            }

            fn is_valid(raw: &super::RawOf<Self>) -> bool {
                Option::<Self>::is_some(&$from_raw(raw))
            }
        }

        impl<$($part: KeyPart,)* T: Borrow<$key>> AsKey<$key> for T {
            #[inline(always)]
            fn as_key(&self) -> &$key {
                self.borrow()
            }
        }
    };
}

macro_rules! narrow_keys {
    ($($key:ty as $number:ty),*) => {$(
        converted_key!(<> $key, IntegerStore<i64>, Signed, i64, |key: &$key| <$number>::from(*key).into(),
            |raw: &i64| <$number>::try_from(*raw).ok().map(<$key>::from));
    )*};
}

// Python and SQL also save every integer that fits as signed, so their summaries merge with these.
narrow_keys!(u8 as u8, u16 as u16, u32 as u32, Ipv4Addr as u32, i8 as i8, i16 as i16, i32 as i32);

#[inline(always)]
fn encoded(key: &impl Encoding) -> Encoded {
    let mut out = Encoded::new();
    key.encode(&mut out);
    out
}

macro_rules! wide_keys {
    ($($key:ty),*) => {$(
        converted_key!(<> $key, ByteStore, Bytes, Encoded, encoded, decode_whole);
    )*};
}

wide_keys!(u128, i128, IpAddr, Ipv6Addr);

macro_rules! tuple_key {
    ($($part:ident $at:tt),*) => {
        impl<$($part: KeyPart),*> Encoding for ($($part),*) {
            #[inline]
            fn encode(&self, out: &mut Encoded) {
                $(self.$at.encode(out);)*
            }

            fn decode(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($part::decode(bytes)?),*))
            }
        }

        converted_key!(<$($part),*> ($($part),*), ByteStore, Bytes, Encoded, encoded, decode_whole);
    };
}

tuple_key!(A 0, B 1);
tuple_key!(A 0, B 1, C 2);
tuple_key!(A 0, B 1, C 2, D 3);
