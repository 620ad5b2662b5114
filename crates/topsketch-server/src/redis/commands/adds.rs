//! `CHART.ADD` and `CHART.INCR`. Consecutive ones in a pipeline are counted together, and then
//! answered.

use topsketch_engine::time::Times;
use topsketch_input::parse_weight;

use super::chart::{options, text};
use crate::charts::{Batch, Delivery, Range, parse_time};
use crate::error::{Result, invalid};
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::Context;
use crate::service::Request;

/// The work of one event, and of one lookup in a slice.
const EVENT_WORK: u64 = 256;
const LOOKUP_WORK: u64 = 32;

/// The most increments that are counted together. The cost of their lookups is known only
/// afterwards.
const MAX_INCREMENTS: usize = 128;

#[derive(Default)]
pub struct PendingEvents {
    chart: Vec<u8>,
    reply: Reply,
    batch: Batch,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Reply {
    /// 1, or 0 if the event was late.
    #[default]
    Counted,
    /// The key's bounds. Without a group these cover every group's events, so events with and
    /// without a group are never counted together.
    Bounds { window: Option<i64>, has_group: bool },
}

pub fn add(context: &mut Context, words: Words) -> Outcome {
    let [group, weight, time] = options(words.skip(2), ["group", "weight", "time"])?;
    let time = time.map(|time| parse_time(&mut Times::default().reader(), time)).transpose()?;
    // An event with a time may be late, and goes alone so that its reply can say so.
    if time.is_some() {
        context.flush_adds();
    }
    join(context, words, Reply::Counted, [group, weight], time)?;
    if time.is_some() {
        context.flush_adds();
    }
    Ok(())
}

pub fn increment(context: &mut Context, words: Words) -> Outcome {
    let [group, weight, window] = options(words.skip(2), ["group", "weight", "window"])?;
    let window = Range::parse(None, window.map(text).as_deref(), None, context.now)?.window;
    let reply = Reply::Bounds { window, has_group: group.is_some_and(|group| !group.is_empty()) };
    join(context, words, reply, [group, weight], None)?;
    if context.adds.batch.len() >= MAX_INCREMENTS {
        context.flush_adds();
    }
    Ok(())
}

/// Adds an event to the pending ones. If those are for another chart or kind of reply, they are
/// counted first.
#[inline]
fn join(
    context: &mut Context,
    words: Words,
    reply: Reply,
    [group, weight]: [Option<&[u8]>; 2],
    time: Option<i64>,
) -> Outcome {
    let weight = weight.map_or(Ok(1), parse_weight).map_err(invalid)?;
    if context.adds.chart != words[0] || context.adds.reply != reply {
        context.flush_adds();
        (context.adds.chart, context.adds.reply) = (words[0].into(), reply);
    }
    context.adds.batch.push(&words[1], group.unwrap_or_default(), weight, time)?;
    context.work += EVENT_WORK;
    Ok(())
}

impl PendingEvents {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.batch.len() == 0
    }

    /// Counts the events and writes their replies. If they are refused together, each is tried
    /// alone.
    pub fn deliver(self, context: &mut Context) {
        let (chart, service) = (text(&self.chart), context.service);
        let add = |context: &mut Context, batch: Batch| {
            let request =
                &mut Request { is_trial: batch.len() > 1, ..Delivery::Events(batch).into() };
            self.reply.count_and_answer(context, &chart, request)
        };
        if self.batch.len() > 1 && add(context, self.batch.clone()).is_ok() {
            return;
        }
        for single in self.batch.singles() {
            if let Err(error) = single.and_then(|single| add(context, single)) {
                service.metrics.refuse(&error);
                service.metrics.refuse_events(error.reason, 1);
                context.out.error(error);
            }
        }
    }
}

impl Reply {
    fn count_and_answer(
        self,
        context: &mut Context,
        chart: &str,
        request: &mut Request,
    ) -> Result<()> {
        if let Self::Bounds { window: Some(window), .. } = self {
            context.service.read(chart, |chart, _| chart.head.settings.check_length(window))?;
        }
        let counts = context.service.add(context.writer, chart, request)?.counts;
        context.has_written = true;
        if let (Self::Bounds { window, .. }, Delivery::Events(batch)) = (self, &request.delivery) {
            // This cannot fail: the chart has just taken the events, and its total fits.
            let (replies, lookups) = context.service.bounds_after(chart, batch, window)?;
            context.work += LOOKUP_WORK * lookups as u64;
            for [lower, upper] in replies {
                context.out.array(2);
                context.out.count(lower);
                context.out.count(upper);
            }
        } else {
            (0..counts.accepted + counts.late)
                .for_each(|at| context.out.integer(u8::from(at < counts.accepted)));
        }
        Ok(())
    }
}
