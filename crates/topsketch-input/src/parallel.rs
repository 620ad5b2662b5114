//! Reads one source with several threads.
//!
//! The threads pass the reader round a ring. Each reads one unit in its turn, hands the reader on,
//! and parses while the others read. Unit `i` always goes to thread `i mod n`, so the outcome does
//! not depend on timing.
//!
//! With a sink for each thread, each counts what it parsed. With one sink, the threads send their
//! events to the caller's, which counts them in the input's order.

use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::thread;

use anyhow::{Error, Result};
use topsketch_engine::Events;

use crate::extract::{Emit, Output, Parser};
use crate::options::Options;
use crate::plan::{Plan, Schema};
use crate::progress::Progress;
use crate::report::Report;
use crate::sink::SharedSink;
use crate::source::Source;

pub enum Next {
    Unit,
    End,
    /// The input broke off. The units before this were whole.
    Cut(Error),
}

/// The part of a format that cuts the input into units. Only one thread runs it at a time.
pub trait Reader: Send {
    type Unit: Default;

    fn next(&mut self, unit: &mut Self::Unit) -> Result<Next>;

    /// Whether it is known that no unit is left.
    fn is_drained(&self) -> bool;

    /// The lines up to the end of the last unit, if a line ends there.
    fn lines(&self) -> Option<u64> {
        None
    }

    /// Whether even the first unit is worth sharing the work for.
    fn has_large_units(&self) -> bool {
        false
    }
}

/// A source to read, before its format has said what fields it has.
pub struct Request<'a> {
    /// The source's place among all sources.
    pub index: usize,
    pub source: &'a Source,
    pub options: &'a Options,
    pub sinks: &'a [&'a dyn SharedSink],
    pub progress: &'a Progress,
}

impl<'a> Request<'a> {
    pub fn plan(&self, schema: Schema) -> Result<Plan<'a>> {
        let plan = Plan::new(self.index, self.source, self.options, &schema)?;
        let has_times = plan.time.is_some() || schema.has_own_times;
        self.progress.set_arrival_times(self.options.needs_time() && !has_times);
        Ok(plan)
    }

    /// The fields that the source itself must have, without their functions.
    pub fn field_names(&self) -> Vec<&'a str> {
        self.options.field_names().filter(|name| self.source.partition(name).is_none()).collect()
    }

    pub fn job(&self, plan: &'a Plan<'a>) -> Job<'a> {
        Job { plan, sinks: self.sinks, progress: self.progress }
    }
}

pub struct Job<'a> {
    pub plan: &'a Plan<'a>,
    pub sinks: &'a [&'a dyn SharedSink],
    pub progress: &'a Progress,
}

/// An error, and the unit that it came from. Of several, the first in the input is reported.
type Failure = (usize, Error);

/// A batch of events, or `None` for the end of a unit.
type Batch = Option<Events>;

/// While the sink counts a round of staged events, the threads together may parse this many batches
/// ahead.
const MAX_QUEUED_BATCHES: usize = 96;

type AnyReader<'r, U> = &'r mut (dyn Reader<Unit = U> + 'r);

/// A [`Parser`] of any type.
trait AnyParser<U>: Send {
    fn parse_into(&mut self, unit: &mut U, out: &mut Output) -> Result<()>;

    fn copy(&self) -> Box<dyn AnyParser<U> + '_>;
}

impl<U, P: Parser<U>> AnyParser<U> for P {
    fn parse_into(&mut self, unit: &mut U, out: &mut Output) -> Result<()> {
        out.parse(self, unit)
    }

    fn copy(&self) -> Box<dyn AnyParser<U> + '_> {
        Box::new(self.clone())
    }
}

struct Handover<'r, U> {
    reader: AnyReader<'r, U>,
    unit: usize,
}

impl Job<'_> {
    pub fn run<R: Reader>(
        &self,
        mut reader: R,
        mut parser: impl Parser<R::Unit>,
    ) -> Result<Report> {
        self.run_any(&mut reader, &mut parser)
    }

    /// This takes trait objects, so it is compiled once for each type of unit instead of once for
    /// each format.
    fn run_any<U: Default>(
        &self,
        reader: AnyReader<U>,
        parser: &mut dyn AnyParser<U>,
    ) -> Result<Report> {
        let is_shared = self.plan.options.threads.get() > 1;
        if is_shared && reader.has_large_units() {
            return self.run_threads(reader, parser);
        }
        // The first unit is counted here, so that a small file starts no thread.
        let mut unit = U::default();
        let mut count = |events: &mut Events| self.count(0, events);
        let mut out = Output::new(self.plan, &mut count);
        while self.step(reader, &mut unit, &mut out)? {
            parser.parse_into(&mut unit, &mut out)?;
            reader.lines().map_or(Ok(()), |lines| self.sinks[0].reached(lines))?;
            if is_shared && !reader.is_drained() {
                drop(unit);
                out.report.absorb(self.run_threads(reader, parser)?);
                break;
            }
        }
        Ok(out.report)
    }

    /// Reads a unit, and says whether there was one.
    fn step<U: Default>(
        &self,
        reader: AnyReader<U>,
        unit: &mut U,
        out: &mut Output,
    ) -> Result<bool> {
        // A pipe cannot be read again, so it first gives what it holds.
        if self.progress.is_stopped() && self.plan.source.size().is_some() {
            return Ok(false);
        }
        match reader.next(unit)? {
            Next::Unit => return Ok(true),
            Next::Cut(error) if !self.progress.is_stopped() => out.report.cut.push(error),
            _ => {}
        }
        Ok(false)
    }

    fn count(&self, sink: usize, events: &Events) -> Result<()> {
        self.progress.add_events(events.len());
        self.sinks[sink].accept(events)
    }

    fn run_threads<U: Default>(
        &self,
        reader: AnyReader<U>,
        parser: &dyn AnyParser<U>,
    ) -> Result<Report> {
        let threads = self.plan.options.threads.get();
        let (mut senders, handovers): (Vec<_>, Vec<_>) = (0..threads).map(|_| channel()).unzip();
        _ = senders[0].send(Handover { reader, unit: 0 });
        senders.rotate_left(1);
        thread::scope(|scope| {
            let (mut workers, mut queues) = (Vec::new(), Vec::new());
            for (worker, (handovers, next)) in handovers.into_iter().zip(senders).enumerate() {
                let ((batches, queue), (used, spares)) =
                    (sync_channel((MAX_QUEUED_BATCHES / threads).max(4)), channel());
                let parser = parser.copy();
                queues.push((queue, used));
                workers.push(scope.spawn(move || match self.sinks.len() {
                    1 => {
                        self.work(&handovers, next, parser, &mut sender(&batches, &spares), &|| {
                            _ = batches.send(None)
                        })
                    }
                    _ => self.work(
                        &handovers,
                        next,
                        parser,
                        &mut |events| self.count(worker, events),
                        &|| (),
                    ),
                }));
            }
            let counted = self.count_in_order(queues);
            let outcomes =
                workers.into_iter().map(|worker| worker.join().expect("a worker panicked"));
            let (mut report, mut failures) = (Report::default(), Vec::from_iter(counted.err()));
            for outcome in outcomes {
                outcome.map_or_else(|failure| failures.push(failure), |part| report.absorb(part));
            }
            failures
                .into_iter()
                .min_by_key(|(unit, _)| *unit)
                .map_or(Ok(report), |(_, error)| Err(error))
        })
    }

    /// When a worker returns, its channels close, and so the others return too.
    fn work<'r, U: Default>(
        &self,
        handovers: &Receiver<Handover<'r, U>>,
        next: Sender<Handover<'r, U>>,
        mut parser: Box<dyn AnyParser<U> + '_>,
        emit: Emit,
        end_unit: &dyn Fn(),
    ) -> Result<Report, Failure> {
        let (mut unit, mut out) = (U::default(), Output::new(self.plan, emit));
        while let Ok(handover) = handovers.recv() {
            let index = handover.unit;
            let fail = |error| self.fail(index, error);
            if !self.step(handover.reader, &mut unit, &mut out).map_err(fail)? {
                break;
            }
            _ = next.send(Handover { unit: index + 1, ..handover });
            parser.parse_into(&mut unit, &mut out).map_err(fail)?;
            end_unit();
        }
        Ok(out.report)
    }

    /// Counts the workers' batches in the input's order, until they close their queues. Workers
    /// that have a sink each send nothing.
    fn count_in_order(
        &self,
        queues: Vec<(Receiver<Batch>, Sender<Events>)>,
    ) -> Result<(), Failure> {
        let mut unit = 0;
        loop {
            let (queue, used) = &queues[unit % queues.len()];
            match queue.recv() {
                Ok(Some(events)) => {
                    self.count(0, &events).map_err(|error| self.fail(unit, error))?;
                    _ = used.send(events);
                }
                Ok(None) => unit += 1,
                Err(_) => return Ok(()),
            }
        }
    }

    /// Stops the scan, since another worker may be waiting on an idle pipe.
    fn fail(&self, unit: usize, error: Error) -> Failure {
        self.progress.stop();
        (unit, error)
    }
}

/// Sends each batch to the counting thread, and replaces it with a buffer that has come back.
fn sender(
    batches: &SyncSender<Batch>,
    spares: &Receiver<Events>,
) -> impl FnMut(&mut Events) -> Result<()> {
    |events| {
        // A queue closes early only after a failure, which is reported where it happened.
        _ = batches.send(Some(std::mem::replace(events, spares.try_recv().unwrap_or_default())));
        Ok(())
    }
}
