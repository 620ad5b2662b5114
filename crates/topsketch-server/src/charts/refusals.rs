//! What each slice lacks because it was refused for lack of room, so that answers can say so.
//!
//! The figures err on the high side: an event that was refused and then came again may stay in them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hashbrown::HashMap;

use super::Claim;
use crate::store::{ReceiptId, v2};

/// A slice tells so many groups apart. What the others lack is added up.
const MOST_GROUPS: usize = 256;

/// The most lacks that are remembered of requests that may come again.
const MOST_REMEMBERED: usize = 1 << 16;

/// The weight that one group lacks in one slice.
#[derive(Clone, Copy)]
pub struct Lack {
    start: i64,
    group: u64,
    weight: u64,
}

impl Lack {
    pub fn new(start: i64, group: &[u8], weight: u64) -> Self {
        Self { start, group: hash(group), weight }
    }
}

/// Stored figures depend on this, so it never changes.
fn hash(group: &[u8]) -> u64 {
    rapidhash::v3::rapidhash_v3(group)
}

#[derive(Default)]
struct Slice {
    groups: BTreeMap<u64, u64>,
    others: u64,
}

#[derive(Default)]
pub struct Refusals {
    slices: BTreeMap<i64, Slice>,
    /// The number and the lacks of each named request that was refused. This is not stored.
    remembered: HashMap<ReceiptId, (u64, Vec<Lack>)>,
}

impl Refusals {
    /// Notes a refusal, unless it is that of a retry. Gives the starts of the slices that changed.
    pub fn add(&mut self, claim: Option<&Claim>, lacks: Vec<Lack>) -> BTreeSet<i64> {
        if claim.is_some_and(|claim| self.is_remembered(claim)) {
            return BTreeSet::new();
        }
        let changed = self.change(&lacks, u64::saturating_add);
        let held = || self.remembered.values().map(|(_, lacks)| 64 + lacks.len()).sum::<usize>();
        if let Some(claim) = claim.filter(|_| held() + lacks.len() <= MOST_REMEMBERED) {
            self.remembered.insert(claim.id.clone(), (claim.number, lacks));
        }
        changed
    }

    /// Notes that a request was counted, which may have been refused before.
    pub fn forgive(&mut self, claim: &Claim) -> BTreeSet<i64> {
        let lacks = self.is_remembered(claim).then(|| self.remembered.remove(&claim.id)).flatten();
        // A sum that has reached its greatest value no longer tells what is in it.
        let less =
            |sum, weight| if sum == u64::MAX { sum } else { u64::saturating_sub(sum, weight) };
        self.change(&lacks.map_or(Vec::new(), |(_, lacks)| lacks), less)
    }

    fn is_remembered(&self, claim: &Claim) -> bool {
        self.remembered.get(&claim.id).is_some_and(|&(number, _)| number == claim.number)
    }

    fn change(&mut self, lacks: &[Lack], with: fn(u64, u64) -> u64) -> BTreeSet<i64> {
        for &Lack { start, group, weight } in lacks {
            let Slice { groups, others } = self.slices.entry(start).or_default();
            let has_place = groups.len() < MOST_GROUPS || groups.contains_key(&group);
            let sum = if has_place { groups.entry(group).or_default() } else { others };
            *sum = with(*sum, weight);
        }
        lacks.iter().map(|lack| lack.start).collect()
    }

    /// What `group`, or else all groups, lack in each of the slices that start within `times`.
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

    /// Forgets the slices that start before `time`, and tells `dropped` of each.
    pub fn retire(&mut self, time: i64, dropped: impl FnMut(i64)) {
        self.slices.extract_if(..time, |_, _| true).map(|(start, _)| start).for_each(dropped);
        self.remembered.retain(|_, (_, lacks)| {
            lacks.retain(|lack| lack.start >= time);
            !lacks.is_empty()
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
