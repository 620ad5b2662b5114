//! The weight that each slice is missing because a limit refused it, so that answers can report it.
//!
//! The figures err on the high side: an event that was refused and then came again may stay in them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hashbrown::HashMap;

use super::Claim;
use crate::store::{ReceiptId, v2};

/// The most groups that a slice records separately. The weights of any others are added together.
const MAX_GROUPS: usize = 256;

/// The most weights that are remembered for requests that may be retried.
const MAX_REMEMBERED: usize = 1 << 16;

/// The weight that was refused for one group in one slice.
#[derive(Clone, Copy)]
pub struct RefusedWeight {
    start: i64,
    group: u64,
    weight: u64,
}

impl RefusedWeight {
    pub fn new(start: i64, group: &[u8], weight: u64) -> Self {
        Self { start, group: hash(group), weight }
    }
}

/// These hashes are stored, so the function must never change.
fn hash(group: &[u8]) -> u64 {
    rapidhash::v3::rapidhash_v3(group)
}

#[derive(Default)]
struct Slice {
    groups: BTreeMap<u64, u64>,
    others: u64,
}

#[derive(Default)]
pub struct RefusedWeights {
    slices: BTreeMap<i64, Slice>,
    /// The number and the weights of each refused request that has an id. This is not stored.
    remembered: HashMap<ReceiptId, (u64, Vec<RefusedWeight>)>,
}

impl RefusedWeights {
    /// Records a refused request, unless it is a retry of one. Returns the starts of the slices
    /// that changed.
    pub fn add(&mut self, claim: Option<&Claim>, weights: Vec<RefusedWeight>) -> BTreeSet<i64> {
        if claim.is_some_and(|claim| self.is_remembered(claim)) {
            return BTreeSet::new();
        }
        let changed = self.change(&weights, u64::saturating_add);
        let held =
            || self.remembered.values().map(|(_, weights)| 64 + weights.len()).sum::<usize>();
        if let Some(claim) = claim.filter(|_| held() + weights.len() <= MAX_REMEMBERED) {
            self.remembered.insert(claim.id.clone(), (claim.number, weights));
        }
        changed
    }

    /// Subtracts the weights of a request that was refused before and has now been counted.
    pub fn subtract(&mut self, claim: &Claim) -> BTreeSet<i64> {
        let weights =
            self.is_remembered(claim).then(|| self.remembered.remove(&claim.id)).flatten();
        // A sum that has saturated is no longer exact, so nothing can be subtracted from it.
        let less =
            |sum, weight| if sum == u64::MAX { sum } else { u64::saturating_sub(sum, weight) };
        self.change(&weights.map_or(Vec::new(), |(_, weights)| weights), less)
    }

    fn is_remembered(&self, claim: &Claim) -> bool {
        self.remembered.get(&claim.id).is_some_and(|&(number, _)| number == claim.number)
    }

    fn change(&mut self, weights: &[RefusedWeight], with: fn(u64, u64) -> u64) -> BTreeSet<i64> {
        for &RefusedWeight { start, group, weight } in weights {
            let Slice { groups, others } = self.slices.entry(start).or_default();
            let has_place = groups.len() < MAX_GROUPS || groups.contains_key(&group);
            let sum = if has_place { groups.entry(group).or_default() } else { others };
            *sum = with(*sum, weight);
        }
        weights.iter().map(|refused| refused.start).collect()
    }

    /// The refused weight of `group`, or of all groups, in each slice that starts within `times`.
    pub fn within(&self, times: Range<i64>, group: Option<&[u8]>) -> Vec<(i64, u64)> {
        let group = group.map(hash);
        let weight = |Slice { groups, others }: &Slice| match group {
            Some(group) => *groups.get(&group).unwrap_or(others),
            None => groups.values().copied().fold(*others, u64::saturating_add),
        };
        self.slices.range(times).map(|(&start, slice)| (start, weight(slice))).collect()
    }

    pub fn starts(&self) -> impl Iterator<Item = i64> {
        self.slices.keys().copied()
    }

    /// Removes the slices that start before `time`, and calls `dropped` for each.
    pub fn retire(&mut self, time: i64, dropped: impl FnMut(i64)) {
        self.slices.extract_if(..time, |_, _| true).map(|(start, _)| start).for_each(dropped);
        self.remembered.retain(|_, (_, weights)| {
            weights.retain(|refused| refused.start >= time);
            !weights.is_empty()
        });
    }

    pub fn save(&self, start: i64) -> Option<v2::Refused> {
        let Slice { groups, others } = self.slices.get(&start)?;
        Some(v2::Refused { groups: groups.clone().into_iter().collect(), others: *others })
    }

    pub fn restore(&mut self, start: i64, v2::Refused { groups, others }: v2::Refused) {
        self.slices.insert(start, Slice { groups: groups.into_iter().collect(), others });
    }
}
