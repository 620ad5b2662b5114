//! Counts and describes the records that give no event.

use anyhow::{Result, anyhow};
use topsketch_engine::text::quoted;

use super::Output;
use crate::plan::MAX_COLUMNS;
use crate::report::{Place, RecordError};

impl Output<'_> {
    /// Notes why a record gives no event, or fails if it must not be skipped. Finding its `place` takes
    /// time, so that is called only if the place will be shown.
    #[cold]
    pub fn skip(&mut self, error: RecordError, place: impl FnOnce() -> Place) -> Result<()> {
        let (plan, report) = (self.plan, &mut self.report);
        let describe = |place: Place, cause: &str| {
            (plan.index, place, format!("{}, {place}: {cause}", plan.source))
        };
        report.fractional_weights += u64::from(matches!(error, RecordError::Fractional(_)));
        report.not_single_values += u64::from(matches!(error, RecordError::NotSingleValue(_)));
        match error {
            RecordError::Empty(value) => {
                report.empty_elements += u64::from(self.is_in_list);
                let cause = || match plan.name(value).map(quoted) {
                    Some(name) if value >= MAX_COLUMNS => {
                        format!("field {name} has no value, or one that its function cannot read")
                    }
                    Some(name) => format!("field {name} has no value"),
                    None => "it is empty".into(),
                };
                report.empty.add(|| describe(place(), &cause()));
            }
            RecordError::Unmatched => {
                report.keyless += 1;
                report.unmatched.add(|| describe(place(), "it has no match"));
            }
            RecordError::Header => {
                report.headers.add(|| describe(place(), "it is the header again"))
            }
            RecordError::Malformed(cause)
            | RecordError::Fractional(cause)
            | RecordError::NotSingleValue(cause)
                if !plan.options.strict =>
            {
                report.malformed.add(|| describe(place(), &cause))
            }
            RecordError::Malformed(cause)
            | RecordError::Fractional(cause)
            | RecordError::NotSingleValue(cause)
            | RecordError::Fatal(cause) => {
                return Err(anyhow!("{}: {cause}", place()));
            }
        }
        Ok(())
    }
}
