//! A summary for each side of each field, on each thread.

use std::sync::Mutex;

use anyhow::Result;
use topsketch_engine::{Events, Top};
use topsketch_input::{Report, Sink};

use crate::cardinality::Cardinality;
use crate::sides::{Divider, Span};
use crate::{BatchedSummary, Control, Input, into_inner};

/// What was counted of one field.
#[derive(Default)]
pub struct FieldCounts {
    /// The threads' summaries of the baseline, and of now.
    pub sides: [Vec<Top>; 2],
    pub cardinality: Cardinality,
}

struct FieldSink<'a> {
    empty: &'a Top,
    divider: Divider,
    /// Two summaries for each field: the baseline's and now's. Each is made when its first event
    /// comes.
    summaries: Vec<Option<BatchedSummary<Top>>>,
    /// An estimate of each field's number of different values, if the user named no fields.
    cardinalities: Option<Vec<Cardinality>>,
    span: Span,
}

/// Counts `input` in summaries like `empty`, and widens `span` to its times.
pub fn count(
    (input, control): (&Input, &Control),
    empty: &Top,
    divider: Divider,
    span: &mut Span,
) -> Result<(Vec<FieldCounts>, Report)> {
    let options = &input.options;
    let cardinalities = || (options.each_field && options.fields.is_empty()).then(Vec::new);
    let sink = |_| FieldSink {
        empty,
        divider,
        summaries: Vec::new(),
        cardinalities: cardinalities(),
        span: *span,
    };
    let sinks = Vec::from_iter((0..options.threads.get()).map(sink).map(Mutex::new));
    let (report, mut fields) = (control.scan(input, &sinks)?, Vec::new());
    for sink in sinks.into_iter().map(into_inner) {
        span.join(sink.span);
        fields.resize_with(fields.len().max(sink.summaries.len() / 2), FieldCounts::default);
        for (index, summary) in sink.summaries.into_iter().enumerate() {
            fields[index / 2].sides[index % 2]
                .extend(summary.map(BatchedSummary::finish).transpose()?);
        }
        for (field, cardinality) in fields.iter_mut().zip(sink.cardinalities.unwrap_or_default()) {
            field.cardinality.merge(cardinality);
        }
    }
    Ok((fields, report))
}

impl Sink for FieldSink<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.span.cover(&events.times);
        let fields = 1 + usize::from(events.fields.iter().copied().max().unwrap_or(0));
        self.summaries.resize_with(self.summaries.len().max(2 * fields), || None);
        if let Some(cardinalities) = &mut self.cardinalities {
            cardinalities.resize_with(cardinalities.len().max(fields), Cardinality::default);
            for (key, &field) in events.keys.iter().zip(&events.fields) {
                cardinalities[usize::from(field)].add(key);
            }
        }
        let field = |at| events.fields.get(at).map_or(0, |&field| usize::from(field));
        let index_of = |at| 2 * field(at) + self.divider.side(events, at) as usize;
        let mut start = 0;
        while start < events.len() {
            let index = index_of(start);
            let end =
                (start + 1..events.len()).find(|&at| index_of(at) != index).unwrap_or(events.len());
            let summary = self.summaries[index]
                .get_or_insert_with(|| BatchedSummary::new(self.empty.clone()));
            summary.take(events, start..end)?;
            start = end;
        }
        Ok(())
    }
}
