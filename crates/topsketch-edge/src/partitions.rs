//! The next place to read in each partition of an input: a followed file, or one of a queue's.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use topsketch_engine::text::quoted;
use topsketch_engine::{Offset, Place};
use topsketch_input::Bookmark;
use topsketch_wire::{MAX_PARTITION_BYTES, MAX_PARTITIONS, Position};

#[derive(Default)]
pub struct Partitions(BTreeMap<String, Position>);

impl Partitions {
    pub fn new(positions: Vec<Position>) -> Self {
        Self(positions.into_iter().map(|position| (position.partition.clone(), position)).collect())
    }

    pub fn bookmark(&self, file: &str) -> Option<Bookmark> {
        self.0.get(file).and_then(|held| Bookmark::parse(held.offset, held.mark.as_deref()?))
    }

    pub fn move_bookmark(&mut self, file: &str, to: &Bookmark) -> Result<()> {
        let held = self.open(file)?;
        (held.offset, held.mark) = (to.bytes, Some(to.mark()));
        Ok(())
    }

    /// Moves past a record of a queue, and says whether it is new. Within an array, the mark is the next element.
    pub fn pass(
        &mut self,
        partition: &[u8],
        &Offset { place, next: (offset, element), .. }: &Offset,
    ) -> Result<bool> {
        let held = self.open(&String::from_utf8_lossy(partition))?;
        let reached: Place =
            (held.offset, held.mark.as_deref().and_then(|mark| mark.parse().ok()).unwrap_or(0));
        if place >= reached {
            (held.offset, held.mark) = (offset, (element > 0).then(|| element.to_string()));
        }
        Ok(place >= reached)
    }

    fn open(&mut self, partition: &str) -> Result<&mut Position> {
        if !self.0.contains_key(partition) {
            ensure!(
                partition.len() <= MAX_PARTITION_BYTES,
                "the name {} is longer than {MAX_PARTITION_BYTES} bytes",
                quoted(partition)
            );
            ensure!(
                self.0.len() < MAX_PARTITIONS,
                "an edge can have at most {MAX_PARTITIONS} partitions or files, and {} is one more",
                quoted(partition)
            );
            self.0.insert(
                partition.into(),
                Position { partition: partition.into(), offset: 0, mark: None },
            );
        }
        Ok(self.0.get_mut(partition).expect("it was just made"))
    }

    /// Every payload carries all the positions, so a dropped payload leaves no gap in what the
    /// server knows.
    pub fn to_json(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&Vec::from_iter(self.0.values()))?)
    }
}
