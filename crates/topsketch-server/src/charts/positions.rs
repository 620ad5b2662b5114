//! How far each edge has read its files or its queue. Positions do not expire with the window.

use std::collections::BTreeMap;

use topsketch_wire::{MAX_PARTITION_BYTES, MAX_PARTITIONS, Position, Positions};

use crate::error::{Reason, Result, invalid};

/// What an edge or a partition costs in memory, apart from its strings.
const OVERHEAD: usize = 192;

/// A run of an edge has reached these positions.
#[derive(Clone)]
pub struct PositionUpdate {
    pub edge: String,
    pub run: String,
    pub positions: Vec<Position>,
}

#[derive(Default)]
struct Edge {
    run: String,
    partitions: BTreeMap<String, Position>,
}

#[derive(Default)]
pub struct EdgePositions {
    edges: BTreeMap<String, Edge>,
    used: usize,
}

/// A mark counts at its greatest length, since it changes.
fn bytes(position: &Position) -> usize {
    OVERHEAD
        + 2 * position.partition.len()
        + position.mark.as_ref().map_or(0, |_| MAX_PARTITION_BYTES)
}

impl EdgePositions {
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn edges(&self) -> impl Iterator<Item = &String> {
        self.edges.keys()
    }

    pub fn of(&self, edge: &str) -> Positions {
        self.edges.get(edge).map_or_else(Positions::default, |Edge { run, partitions }| Positions {
            run: Some(run.clone()),
            positions: partitions.values().cloned().collect(),
        })
    }

    /// Fails unless the update is from the run that took the positions over last. This keeps a
    /// delayed payload of a killed edge from counting after the next edge has asked where to start.
    pub fn check_run(&self, PositionUpdate { edge, run, .. }: &PositionUpdate) -> Result<()> {
        if self.edges.get(edge).is_none_or(|held| held.run != *run) {
            return Err(Reason::Conflict.because(format!(
                "this run does not hold the positions of edge {edge}: another push took over its id, or the server has lost writes"
            )));
        }
        Ok(())
    }

    /// Checks an update against the limits, and returns the bytes that it adds.
    pub fn growth(&self, PositionUpdate { edge, positions, .. }: &PositionUpdate) -> Result<usize> {
        let held = self.edges.get(edge).map(|edge| &edge.partitions);
        let new = || {
            positions
                .iter()
                .filter(|new| held.is_none_or(|held| !held.contains_key(&new.partition)))
        };
        let mut texts =
            positions.iter().flat_map(|position| position.mark.iter().chain([&position.partition]));
        if texts.any(|text| text.len() > MAX_PARTITION_BYTES) {
            return Err(invalid(format!(
                "a partition's name or mark is longer than {MAX_PARTITION_BYTES} bytes"
            )));
        }
        if held.map_or(0, BTreeMap::len) + new().count() > MAX_PARTITIONS {
            return Err(invalid(format!(
                "edge {edge} would have over {MAX_PARTITIONS} partitions"
            )));
        }
        Ok(new().map(bytes).sum::<usize>() + held.map_or(2 * OVERHEAD, |_| 0))
    }

    pub fn apply(&mut self, PositionUpdate { edge, run, positions }: PositionUpdate) {
        let edge = self.edges.entry(edge).or_insert_with(|| {
            self.used += 2 * OVERHEAD;
            Edge::default()
        });
        edge.run = run;
        for position in positions {
            self.used += bytes(&position);
            self.used -= edge
                .partitions
                .insert(position.partition.clone(), position)
                .as_ref()
                .map_or(0, bytes);
        }
    }
}
