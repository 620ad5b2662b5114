//! A batch of events, column by column.

use std::ops::Range;

pub const MAX_KEY_BYTES: usize = 1 << 20;

/// Byte strings in one buffer.
#[derive(Clone, Debug, Default)]
pub struct Strings {
    pub bytes: Vec<u8>,
    /// Where each string starts and ends. There may be other bytes between them.
    pub spans: Vec<[u32; 2]>,
}

impl Strings {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// At least the bytes of all the strings.
    pub fn byte_len(&self) -> usize {
        self.bytes.len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> &[u8] {
        let [start, end] = self.spans[at];
        &self.bytes[start as usize..end as usize]
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        Batch { bytes: &self.bytes, spans: &self.spans, weights: None }.keys()
    }

    #[inline(always)]
    pub fn push(&mut self, string: &[u8]) {
        self.spans.push(append(&mut self.bytes, string));
    }

    /// Adds the string that `write` appends to the buffer.
    #[inline]
    pub fn push_with<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        let start = self.bytes.len() as u32;
        let written = write(&mut self.bytes);
        self.spans.push([start, self.bytes.len() as u32]);
        written
    }

    /// Adds `string` until there are `len`, and stores it once.
    #[inline]
    pub fn fill_to(&mut self, len: usize, string: &[u8]) {
        self.spans.resize(len, append(&mut self.bytes, string));
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.spans.clear();
    }
}

/// Appends `string` to `bytes`, and gives where it starts and ends. A short one is copied as two words
/// that overlap, which saves a call to `memcpy`.
#[inline(always)]
pub(crate) fn append(bytes: &mut Vec<u8>, string: &[u8]) -> [u32; 2] {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &mut Vec<u8>, string: &[u8]) {
        let last_start = bytes.len() + string.len() - N;
        bytes.extend_from_slice(&string[..N]);
        bytes.truncate(last_start);
        bytes.extend_from_slice(&string[string.len() - N..][..N]);
    }

    let start = bytes.len();
    match string.len() {
        16..=32 => ends::<16>(bytes, string),
        8..16 => ends::<8>(bytes, string),
        4..8 => ends::<4>(bytes, string),
        2..4 => ends::<2>(bytes, string),
        _ => bytes.extend_from_slice(string),
    }
    [start as u32, (start + string.len()) as u32]
}

/// Keys with their weights, for one summary.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [[u32; 2]],
    /// `None` if all are 1.
    pub weights: Option<&'a [u64]>,
}

impl<'a> Batch<'a> {
    #[inline]
    pub fn keys(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        self.spans.iter().map(|&[start, end]| &self.bytes[start as usize..end as usize])
    }
}

/// Each column but the last two has an item for every key, or is empty if it does not apply.
#[derive(Clone, Debug, Default)]
pub struct Events {
    pub keys: Strings,
    pub weights: Vec<u64>,
    pub groups: Strings,
    /// In milliseconds since the Unix epoch.
    pub times: Vec<i64>,
    /// Where a key counts once for each different value: the values.
    pub values: Strings,
    /// Where each field is charted alone: the number of the key's field.
    pub fields: Vec<u8>,
    /// Where a condition splits the events in two: whether each passes it.
    pub in_focus: Vec<bool>,
    /// Where records come from a queue: the place of each that gave events, and its partition.
    pub offsets: Vec<Offset>,
    pub partitions: Strings,
}

/// A place in a partition: a record's offset, and an element of its array.
pub type Place = (u64, usize);

#[derive(Clone, Debug)]
pub struct Offset {
    /// Those that the record gave, or its element.
    pub events: Range<usize>,
    pub place: Place,
    pub next: Place,
}

impl Events {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    #[inline]
    pub fn weight(&self, at: usize) -> u64 {
        self.weights.get(at).copied().unwrap_or(1)
    }

    /// Empty if the events have no groups.
    #[inline]
    pub fn group(&self, at: usize) -> &[u8] {
        if self.groups.is_empty() { &[] } else { self.groups.get(at) }
    }

    #[inline]
    pub fn time(&self, at: usize) -> i64 {
        self.times.get(at).copied().unwrap_or(0)
    }

    pub fn batch(&self, range: Range<usize>) -> Batch<'_> {
        let Strings { bytes, spans } = &self.keys;
        Batch { bytes, spans: &spans[range.clone()], weights: self.weights.get(range) }
    }

    /// Adds an event with no group or time. Weights take no space while all are 1.
    #[inline]
    pub fn push(&mut self, key: &[u8], weight: u64) {
        if weight != 1 || !self.weights.is_empty() {
            self.weights.resize(self.keys.len(), 1);
            self.weights.push(weight);
        }
        self.keys.push(key);
    }

    pub fn clear(&mut self) {
        self.keys.clear();
        self.weights.clear();
        self.groups.clear();
        self.times.clear();
        self.values.clear();
        self.fields.clear();
        self.in_focus.clear();
        self.offsets.clear();
        self.partitions.clear();
    }
}
