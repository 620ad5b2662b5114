//! The job that gives a saved summary for each group and period.

use anyhow::Result;
use topsketch::{KeyType, Label, TopK};
use topsketch_engine::spec::{GROUP_BUDGET, Spec, TopSpec, usage};
use topsketch_engine::table::{Counter, label};
use topsketch_engine::{Top, any};
use topsketch_input::Report;

use crate::{Control, Input, Split, SplitOptions};

pub type Saved = Vec<(Label, Vec<u8>)>;

/// Counts `input`, whose keys are of this `key_type`. Text that is not UTF-8 leaves its summary one of
/// bytes.
pub fn summaries(
    mut input: Input,
    (split, mut spec): (SplitOptions, TopSpec),
    key_type: KeyType,
    control: &Control,
) -> Result<(Saved, Report)> {
    let split = Split::new(split.limited_for(&spec), &mut input)?;
    if spec.counters.is_none() && spec.dimensions.is_none() {
        spec.memory.get_or_insert(GROUP_BUDGET);
    }
    let job = Job { input, split, control };
    match key_type {
        KeyType::Signed | KeyType::Unsigned => {
            job.run(any::build(&Spec::Top(spec), key_type).map_err(usage)?)
        }
        _ => {
            let (mut saved, report) = job.run::<Top>(spec.build().map_err(usage)?)?;
            for (_, bytes) in saved.iter_mut().filter(|_| key_type == KeyType::Text) {
                if let Ok(text) = TopK::<str>::from_bytes(bytes) {
                    *bytes = text.to_bytes();
                }
            }
            Ok((saved, report))
        }
    }
}

struct Job<'a> {
    input: Input,
    split: Split,
    control: &'a Control,
}

impl Job<'_> {
    /// One thread counts each summary, so that its bytes are the same on any machine.
    fn run<S: Counter>(&self, empty: S) -> Result<(Saved, Report)> {
        let (table, report) = self.split.count(&self.input, &empty, 1, self.control)?;
        let saved = table.sorted().into_iter();
        let saved = saved.map(|(slice, group, summary)| (label(slice, group), summary.to_bytes()));
        Ok((saved.collect(), report))
    }
}
