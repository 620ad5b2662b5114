//! `CHART.ADD` and `CHART.INCR`. A pipeline's run of them is counted together, and then answered.

use topsketch_engine::time::Times;
use topsketch_input::parse_weight;

use super::chart::{options, text};
use crate::charts::{Batch, Delivery, Range, parse_time};
use crate::error::{Result, invalid};
use crate::redis::replies::Outcome;
use crate::redis::request::Words;
use crate::redis::session::Turn;
use crate::service::Request;

/// The work of one event, and of one lookup in a slice.
const EVENT_WORK: u64 = 256;
const LOOKUP_WORK: u64 = 32;

/// What their lookups cost is known only afterwards, so no more increments than this go together.
const MOST_INCREMENTS: usize = 128;

#[derive(Default)]
pub struct Adds {
    chart: Vec<u8>,
    reply: Reply,
    batch: Batch,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Reply {
    /// 1, or 0 if the event was late.
    #[default]
    Counted,
    /// The key's bounds. Without a group they cover every group's events, so the two kinds never go together.
    Bounds { window: Option<i64>, has_group: bool },
}

pub fn add(turn: &mut Turn, words: Words) -> Outcome {
    let [group, weight, time] = options(words.skip(2), ["group", "weight", "time"])?;
    let time = time.map(|time| parse_time(&mut Times::default().reader(), time)).transpose()?;
    // An event with a time may be late, and goes alone so that its reply can say so.
    if time.is_some() {
        turn.flush_adds();
    }
    join(turn, words, Reply::Counted, [group, weight], time)?;
    if time.is_some() {
        turn.flush_adds();
    }
    Ok(())
}

pub fn increment(turn: &mut Turn, words: Words) -> Outcome {
    let [group, weight, window] = options(words.skip(2), ["group", "weight", "window"])?;
    let window = Range::parse(None, window.map(text).as_deref(), None, turn.now)?.window;
    let reply = Reply::Bounds { window, has_group: group.is_some_and(|group| !group.is_empty()) };
    join(turn, words, reply, [group, weight], None)?;
    if turn.adds.batch.len() >= MOST_INCREMENTS {
        turn.flush_adds();
    }
    Ok(())
}

/// Puts an event with those that wait, after counting them if they are of another chart or kind.
#[inline]
fn join(
    turn: &mut Turn,
    words: Words,
    reply: Reply,
    [group, weight]: [Option<&[u8]>; 2],
    time: Option<i64>,
) -> Outcome {
    let weight = weight.map_or(Ok(1), parse_weight).map_err(invalid)?;
    if turn.adds.chart != words[0] || turn.adds.reply != reply {
        turn.flush_adds();
        (turn.adds.chart, turn.adds.reply) = (words[0].into(), reply);
    }
    turn.adds.batch.push(&words[1], group.unwrap_or_default(), weight, time)?;
    turn.work += EVENT_WORK;
    Ok(())
}

impl Adds {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.batch.len() == 0
    }

    /// If they are refused together, each is tried alone.
    pub fn deliver(self, turn: &mut Turn) {
        let (chart, service) = (text(&self.chart), turn.service);
        let add = |turn: &mut Turn, batch: Batch| {
            let request =
                &mut Request { is_trial: batch.len() > 1, ..Delivery::Events(batch).into() };
            self.reply.count_and_answer(turn, &chart, request)
        };
        if self.batch.len() > 1 && add(turn, self.batch.clone()).is_ok() {
            return;
        }
        for single in self.batch.singles() {
            if let Err(refusal) = single.and_then(|single| add(turn, single)) {
                service.metrics.refuse(&refusal);
                service.metrics.refuse_events(refusal.reason, 1);
                turn.out.error(refusal);
            }
        }
    }
}

impl Reply {
    fn count_and_answer(self, turn: &mut Turn, chart: &str, request: &mut Request) -> Result<()> {
        if let Self::Bounds { window: Some(window), .. } = self {
            turn.service.read(chart, |chart, _| chart.head.settings.check_length(window))?;
        }
        let counts = turn.service.add(turn.writer, chart, request)?.counts;
        turn.has_written = true;
        if let (Self::Bounds { window, .. }, Delivery::Events(batch)) = (self, &request.delivery) {
            // This cannot fail: the chart has just taken the events, and its total fits.
            let (replies, lookups) = turn.service.bounds_after(chart, batch, window)?;
            turn.work += LOOKUP_WORK * lookups as u64;
            for [lower, upper] in replies {
                turn.out.array(2);
                turn.out.count(lower);
                turn.out.count(upper);
            }
        } else {
            (0..counts.accepted + counts.late)
                .for_each(|at| turn.out.integer(u8::from(at < counts.accepted)));
        }
        Ok(())
    }
}
