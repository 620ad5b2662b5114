//! A merge whose result does not depend on which summary came first.

use anyhow::Result;
use topsketch::KeyType;

use super::summary::load;
use super::{AnySummary, DynSummary};

/// Adds `other` to `sum`, in the larger of their budgets. Text and bytes together give bytes, and an empty
/// summary takes the other's type of key. After an error `sum` is as it was.
pub fn merge_into_larger(sum: &mut AnySummary, other: &dyn DynSummary) -> Result<()> {
    let size = |summary: &dyn DynSummary| {
        let facts = summary.facts();
        (facts.memory, facts.counters)
    };
    let is_ours_larger = size(&**sum) >= size(other);
    let (larger, smaller) = if is_ours_larger { (&**sum, other) } else { (other, &**sum) };
    let mut merged = match (larger.key_type(), smaller.key_type()) {
        (own, wanted) if own != wanted && larger.total() == 0 && smaller.total() > 0 => {
            larger.retyped(wanted)?
        }
        (KeyType::Text, KeyType::Bytes) if smaller.total() > 0 => {
            load(&larger.to_bytes(), KeyType::Bytes)?
        }
        _ if is_ours_larger => return sum.merge(other),
        _ => larger.copy(),
    };
    merged.merge(smaller)?;
    *sum = merged;
    Ok(())
}
