//! A summary for each side of each field, on each thread.

use std::sync::Mutex;

use anyhow::Result;
use topsketch_engine::{Events, Top};
use topsketch_input::{Report, Sink};

use crate::sides::{Divider, Span};
use crate::variety::Variety;
use crate::{Control, Input, Whole, unlocked};

/// What was counted of one field.
#[derive(Default)]
pub struct FieldCounts {
    /// The threads' summaries of the baseline, and of now.
    pub sides: [Vec<Top>; 2],
    pub variety: Variety,
}

struct Lanes<'a> {
    empty: &'a Top,
    divider: Divider,
    /// Two for each field. Each is made when its first event comes.
    summaries: Vec<Option<Whole<Top>>>,
    /// One for each field, if the user named none.
    varieties: Option<Vec<Variety>>,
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
    let varieties = || (options.each_field && options.fields.is_empty()).then(Vec::new);
    let sink =
        |_| Lanes { empty, divider, summaries: Vec::new(), varieties: varieties(), span: *span };
    let sinks = Vec::from_iter((0..options.threads.get()).map(sink).map(Mutex::new));
    let (report, mut fields) = (control.scan(input, &sinks)?, Vec::new());
    for lanes in sinks.into_iter().map(unlocked) {
        span.join(lanes.span);
        fields.resize_with(fields.len().max(lanes.summaries.len() / 2), FieldCounts::default);
        for (lane, summary) in lanes.summaries.into_iter().enumerate() {
            fields[lane / 2].sides[lane % 2].extend(summary.map(Whole::finish).transpose()?);
        }
        for (field, variety) in fields.iter_mut().zip(lanes.varieties.unwrap_or_default()) {
            field.variety.merge(variety);
        }
    }
    Ok((fields, report))
}

impl Sink for Lanes<'_> {
    fn accept(&mut self, events: &Events) -> Result<()> {
        self.span.cover(&events.times);
        let fields = 1 + usize::from(events.fields.iter().copied().max().unwrap_or(0));
        self.summaries.resize_with(self.summaries.len().max(2 * fields), || None);
        if let Some(varieties) = &mut self.varieties {
            varieties.resize_with(varieties.len().max(fields), Variety::default);
            for (key, &field) in events.keys.iter().zip(&events.fields) {
                varieties[usize::from(field)].add(key);
            }
        }
        let field = |at| events.fields.get(at).map_or(0, |&field| usize::from(field));
        let lane_of = |at| 2 * field(at) + self.divider.side(events, at) as usize;
        let mut start = 0;
        while start < events.len() {
            let lane = lane_of(start);
            let end =
                (start + 1..events.len()).find(|&at| lane_of(at) != lane).unwrap_or(events.len());
            let summary =
                self.summaries[lane].get_or_insert_with(|| Whole::new(self.empty.clone()));
            summary.take(events, start..end)?;
            start = end;
        }
        Ok(())
    }
}
