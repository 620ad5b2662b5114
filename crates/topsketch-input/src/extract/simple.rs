//! The fast paths for a simple plan, in which each record is one event whose values need no changes.

use std::ops::Range;

use topsketch_engine::units::digits;
use topsketch_engine::{Events, MAX_KEY_BYTES};

use super::{Output, YEAR_1970};

impl Output<'_> {
    /// Adds a whole block, one column at a time. `cells` returns where in `text` each record has a
    /// column, and the keys stay spans of `text`. If any record needs the general path, it returns
    /// `None`, and the caller must clear the events that were half added.
    #[inline(always)]
    pub fn push_columns<I: ExactSizeIterator<Item = Range<usize>>>(
        &mut self,
        text: &[u8],
        cells: impl Fn(usize) -> Option<I>,
    ) -> Option<()> {
        let (plan, Events { keys, weights, groups, times, values, .. }) =
            (self.plan, &mut self.events);
        if !plan.is_simple || !plan.derived.is_empty() {
            return None;
        }
        let fits = |cell: &Range<usize>| (1..=MAX_KEY_BYTES).contains(&cell.len());
        let mut all_fit = true;
        keys.spans.extend(cells(plan.key[0])?.map(|cell| {
            all_fit &= fits(&cell);
            [cell.start as u32, cell.end as u32]
        }));
        all_fit.then_some(())?;
        if let Some(&column) = plan.group.first() {
            cells(column)?.try_for_each(|cell| fits(&cell).then(|| groups.push(&text[cell])))?;
        }
        if let Some(column) = plan.distinct {
            cells(column)?.try_for_each(|cell| fits(&cell).then(|| values.push(&text[cell])))?;
        }
        if let Some(column) = plan.weight {
            for cell in cells(column)? {
                weights.push(digits(&text[cell]).filter(|&weight| weight > 0)?);
            }
        }
        match plan.time.filter(|_| plan.options.timed) {
            Some(column) => {
                for cell in cells(column)? {
                    times.push(
                        self.times
                            .read(&text[cell])
                            .ok()
                            .filter(|time| !YEAR_1970.contains(time))?,
                    );
                }
            }
            None if plan.options.timed => times.resize(keys.len(), self.arrival),
            None => {}
        }
        Some(())
    }

    /// Adds one record. It returns `None`, and adds nothing, if the record needs the general path.
    #[inline(always)]
    pub(super) fn push_simple<'v>(
        &mut self,
        value: &impl Fn(usize) -> &'v [u8],
        time: Option<i64>,
    ) -> Option<()> {
        let (plan, Events { keys, weights, groups, times, values, .. }) =
            (self.plan, &mut self.events);
        let fitting =
            |column| Some(value(column)).filter(|value| (1..=MAX_KEY_BYTES).contains(&value.len()));
        let key = fitting(plan.key[0])?;
        let group = match plan.group.first() {
            Some(&column) => Some(fitting(column)?),
            None => None,
        };
        let distinct = match plan.distinct {
            Some(column) => Some(fitting(column)?),
            None => None,
        };
        let weight = match plan.weight {
            Some(column) => Some(digits(value(column)).filter(|&weight| weight > 0)?),
            None => None,
        };
        if plan.options.timed {
            times.push(match (time, plan.time) {
                (None, Some(column)) => {
                    self.times.read(value(column)).ok().filter(|time| !YEAR_1970.contains(time))?
                }
                _ => time.unwrap_or(self.arrival),
            });
        }
        keys.push(key);
        if let Some(group) = group {
            groups.push(group);
        }
        if let Some(distinct) = distinct {
            values.push(distinct);
        }
        if let Some(weight) = weight {
            weights.push(weight);
        }
        Some(())
    }
}
