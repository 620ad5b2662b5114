//! An exact count of each of many names, with no allocation for each.

use std::hash::BuildHasher;

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use topsketch_engine::Strings;

/// What a name takes beyond its bytes: its span, its count and its place.
const BYTES_A_NAME: usize = 32;

#[derive(Default)]
pub struct ExactCounts {
    hasher: DefaultHashBuilder,
    /// Each name's hash and its index. With the hash at hand, growing reads no name.
    places: HashTable<(u32, u32)>,
    names: Strings,
    counts: Vec<u64>,
}

fn widened(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl ExactCounts {
    /// With room for this many names.
    pub fn with_capacity(len: usize) -> Self {
        let (places, counts) = (HashTable::with_capacity(len), Vec::with_capacity(len));
        Self { places, counts, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    /// Adds `weight` to the count of `name`, and returns whether the name is new.
    #[inline]
    pub fn add(&mut self, name: &[u8], weight: u64) -> bool {
        let hash = self.hasher.hash_one(name) as u32;
        let is_same =
            |&(other, at): &(u32, u32)| other == hash && self.names.get(at as usize) == name;
        match self.places.entry(widened(hash), is_same, |&(hash, _)| widened(hash)) {
            Entry::Occupied(place) => {
                self.counts[place.get().1 as usize] += weight;
                false
            }
            Entry::Vacant(place) => {
                place.insert((hash, self.counts.len() as u32));
                self.names.push(name);
                self.counts.push(weight);
                true
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.names.byte_len() + BYTES_A_NAME * self.counts.len()
    }

    /// In the order in which the names first came.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.names.iter().zip(self.counts.iter().copied())
    }

    pub fn clear(&mut self) {
        self.places.clear();
        self.names.clear();
        self.counts.clear();
    }
}
