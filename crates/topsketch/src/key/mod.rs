//! The types that can be counted.

mod converted;

pub use converted::KeyPart;

use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::hash::Hash;

use crate::batch::Counter;
use crate::error::Result;
use crate::hash::Hasher;
use crate::saved::Reader;
use crate::store::{ByteStore, IntegerStore, Store};

/// A type of key: [`str`], `[u8]`, an integer, an IP address, or a tuple of [parts](KeyPart). A summary
/// holds one of them.
///
/// Keys are compared whole, and a chart gives them back as they went in.
///
/// ```
/// use std::net::IpAddr;
///
/// let (client, server): (IpAddr, IpAddr) = ("203.0.113.7".parse()?, "2001:db8::1".parse()?);
/// let mut flows = topsketch::TopK::<(IpAddr, IpAddr, u16)>::new();
/// flows.add((client, server, 443), 1500)?;
/// assert_eq!(flows.chart(1).rows()[0].key, (client, server, 443));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// The saved form knows only the four [`KeyType`]s. Integers of up to 32 bits and `Ipv4Addr` are saved as
/// `i64`. 128-bit integers, other addresses and tuples are saved as bytes in a binary form, which never equals the
/// same value written as text: to merge with the command line's summaries, count text. Loading fails if a key is
/// not of the type asked for.
pub trait Key: Sealed + ToOwned + 'static {}

/// Names a [`Key`] type at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyType {
    /// `[u8]`.
    Bytes,
    /// `str`. A saved summary of text also loads as one of bytes.
    Text,
    /// `u64`.
    Unsigned,
    /// `i64`.
    Signed,
}

impl fmt::Display for KeyType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bytes => "bytes",
            Self::Text => "text",
            Self::Unsigned => "unsigned integers",
            Self::Signed => "signed integers",
        })
    }
}

/// A value that can stand for a key of type `K`, such as a `&str` or a `String` for `str`.
pub trait AsKey<K: ?Sized> {
    /// The key.
    fn as_key(&self) -> &K;
}

impl<T: AsRef<str> + ?Sized> AsKey<str> for T {
    #[inline(always)]
    fn as_key(&self) -> &str {
        self.as_ref()
    }
}

impl<T: AsRef<[u8]> + ?Sized> AsKey<[u8]> for T {
    #[inline(always)]
    fn as_key(&self) -> &[u8] {
        self.as_ref()
    }
}

/// Ties a public key type to the form that the algorithms work on.
pub trait Sealed: ToOwned {
    type Store: Store;

    const TYPE: KeyType;

    /// Its raw form, or a reference to that.
    type Held<'a>: Borrow<RawOf<Self>>
    where
        Self: 'a;

    fn raw(&self) -> Self::Held<'_>;

    /// `raw` must be one that [`Self::is_valid`] accepts.
    fn from_raw(raw: &RawOf<Self>) -> Self::Owned;

    /// Whether a saved key is one of this type. The reader checks text itself.
    fn is_valid(_raw: &RawOf<Self>) -> bool {
        true
    }

    /// Gives `counter` the raw forms of `keys`.
    fn count(keys: &[impl AsKey<Self>], counter: impl Counter<RawOf<Self>>) {
        counter.count(&Vec::from_iter(keys.iter().map(|key| key.as_key().raw())), Borrow::borrow);
    }
}

/// The form in which a summary holds and compares a key.
pub type RawOf<K> = <<K as Sealed>::Store as Store>::Key;

/// A key as the algorithms see it: bytes or an integer.
pub trait Raw: Ord + Hash + Debug + ToOwned<Owned: Hash + Eq + Send + Sync> + 'static {
    /// A key that was read from saved bytes.
    type Loaded<'a>: Borrow<Self>;

    fn view(&self) -> View<'_>;

    fn load<'a>(reader: &mut Reader<'a>) -> Result<Self::Loaded<'a>>;

    #[inline(always)]
    fn hashed(&self, hasher: Hasher) -> u64 {
        match self.view() {
            View::Bytes(bytes) => hasher.bytes(bytes),
            View::Integer(integer) => hasher.integer(integer),
        }
    }
}

pub enum View<'a> {
    Bytes(&'a [u8]),
    /// In two's complement, if it is signed.
    Integer(u64),
}

impl Raw for [u8] {
    type Loaded<'a> = &'a [u8];

    #[inline(always)]
    fn view(&self) -> View<'_> {
        View::Bytes(self)
    }

    fn load<'a>(reader: &mut Reader<'a>) -> Result<&'a [u8]> {
        reader.bytes()
    }
}

/// The methods of a type of key that needs no conversion, so that a batch is counted where it lies.
macro_rules! unconverted {
    ($as_raw:expr) => {
        type Held<'a> = &'a RawOf<Self>;

        #[inline(always)]
        fn raw(&self) -> &RawOf<Self> {
            $as_raw(self)
        }

        #[inline(always)]
        fn count(keys: &[impl AsKey<Self>], counter: impl Counter<RawOf<Self>>) {
            counter.count(
                keys,
                #[inline(always)]
                |key| key.as_key().raw(),
            );
        }
    };
}

impl Key for [u8] {}

impl Sealed for [u8] {
    type Store = ByteStore;

    const TYPE: KeyType = KeyType::Bytes;

    unconverted!(std::convert::identity);

    fn from_raw(raw: &[u8]) -> Vec<u8> {
        raw.to_vec()
    }
}

impl Key for str {}

impl Sealed for str {
    type Store = ByteStore;

    const TYPE: KeyType = KeyType::Text;

    unconverted!(str::as_bytes);

    /// Nothing is lost: only valid text enters a summary of `str`.
    fn from_raw(raw: &[u8]) -> String {
        String::from_utf8_lossy(raw).into_owned()
    }
}

macro_rules! integer_key {
    ($integer:ty, $key_type:expr) => {
        impl Key for $integer {}

        impl Sealed for $integer {
            type Store = IntegerStore<$integer>;

            const TYPE: KeyType = $key_type;

            unconverted!(std::convert::identity);

            fn from_raw(raw: &$integer) -> $integer {
                *raw
            }
        }

        impl Raw for $integer {
            type Loaded<'a> = $integer;

            #[inline(always)]
            fn view(&self) -> View<'_> {
                View::Integer(*self as u64)
            }

            fn load(reader: &mut Reader) -> Result<$integer> {
                Ok(reader.number()? as $integer)
            }
        }

        impl<T: Borrow<$integer>> AsKey<$integer> for T {
            #[inline(always)]
            fn as_key(&self) -> &$integer {
                self.borrow()
            }
        }
    };
}

integer_key!(u64, KeyType::Unsigned);
integer_key!(i64, KeyType::Signed);
