//! How the input is divided into now and a baseline.

use anyhow::{Context, Result, anyhow, bail, ensure};
use topsketch_engine::spec::usage;
use topsketch_engine::text::quoted;
use topsketch_engine::{Events, time};
use topsketch_input::{Report, Source, now};

use crate::{Control, Input, Origin, remarks};

/// At most one of these may be given.
#[derive(Default)]
pub struct SideOptions {
    pub at: Option<String>,
    pub focus: Option<String>,
    pub baseline: Option<Origin>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Baseline,
    Now,
}

/// Which side each event of one scan is on.
#[derive(Clone, Copy)]
pub enum Divider {
    At(i64),
    Focus,
    All(Side),
}

impl Divider {
    #[inline]
    pub fn side(self, events: &Events, at: usize) -> Side {
        let is_now = match self {
            Self::At(start) => events.times[at] >= start,
            Self::Focus => events.in_focus[at],
            Self::All(side) => return side,
        };
        if is_now { Side::Now } else { Side::Baseline }
    }
}

/// The first and the last time of some events.
#[derive(Clone, Copy, Default)]
pub struct Span(Option<(i64, i64)>);

impl Span {
    pub fn cover(&mut self, times: &[i64]) {
        let (first, last) = self.0.unwrap_or((i64::MAX, i64::MIN));
        let widen = |(first, last): (i64, i64), &time| (first.min(time), last.max(time));
        self.0 =
            Some(times.iter().fold((first, last), widen)).filter(|(first, last)| first <= last);
    }

    pub fn join(&mut self, other: Self) {
        if let Some((first, last)) = other.0 {
            self.cover(&[first, last]);
        }
    }
}

pub struct Sides {
    /// How the main input's events are divided.
    pub divider: Divider,
    /// An input of its own, which is read with the same options.
    pub baseline: Option<Input>,
}

impl Sides {
    /// Makes `input` read the time or the condition that divides it. Its other options must be set
    /// first.
    pub fn new(
        SideOptions { at, focus, baseline }: SideOptions,
        input: &mut Input,
    ) -> Result<Option<Self>> {
        let options = &mut input.options;
        let divider = match (at, focus, &baseline) {
            (None, None, None) => return Ok(None),
            (Some(at), None, None) => {
                options.timed = true;
                let place = || format!("{} {}", options.spell("at"), quoted(&at));
                Divider::At(
                    options.times.parse_moment(&at, now()).with_context(place).map_err(usage)?,
                )
            }
            (None, Some(focus), None) => {
                options.focus = Some(options.condition("focus", &focus)?);
                Divider::Focus
            }
            (None, None, _) => Divider::All(Side::Now),
            _ => bail!(usage(
                options.times.spelling.fill("give only one of {at}, {focus} and {baseline}")
            )),
        };
        let baseline = baseline.map(|origin| Input::of(origin, options.clone())).transpose()?;
        let reads_standard_input =
            |input: &Input| input.sources.iter().any(Source::is_standard_input);
        ensure!(
            !(reads_standard_input(input) && baseline.as_ref().is_some_and(reads_standard_input)),
            usage("standard input can be only one of the two sides")
        );
        Ok(Some(Self { divider, baseline }))
    }

    /// Fails unless both sides `have_events`, and says why one has none. `span` covers the events'
    /// times.
    pub fn check(
        &self,
        have_events: [bool; 2],
        span: Span,
        (input, control): (&Input, &Control),
        report: &mut Report,
    ) -> Result<()> {
        let spelling = input.options.times.spelling;
        let is_untimed =
            control.progress.has_arrival_times() && matches!(self.divider, Divider::At(_));
        let no_times =
            || usage(spelling.fill("{at} needs each event's time; name its field with {time}"));
        ensure!(!is_untimed || input.has_pipe(), no_times());
        let Some(empty) = have_events.iter().position(|has| !has) else { return Ok(()) };
        if control.is_interrupted() {
            return Ok(());
        }
        ensure!(!is_untimed, no_times());
        if let Some(cut) = report.cut.pop() {
            return Err(cut);
        }
        let is_now = empty == Side::Now as usize;
        let cause = match (self.divider, span.0) {
            (Divider::At(at), Some((first, last))) => {
                let [at, first, last] = [at, first, last].map(time::show);
                let since = input.options.since.filter(|_| !is_now);
                let hint = since.map(|_| spelling.fill(". The baseline starts at {since}"));
                format!(
                    "{} is {at}, and the events run from {first} to {last}{}",
                    spelling.of("at"),
                    hint.unwrap_or_default()
                )
            }
            (Divider::Focus, _) if is_now => spelling.fill("no event passes {focus}"),
            (Divider::Focus, _) if have_events[Side::Now as usize] => {
                spelling.fill("every event passes {focus}")
            }
            _ if report.filtered > 0 && self.baseline.is_some() => {
                spelling.fill("{where}, {since} and {until} apply to both sides")
            }
            _ => "nothing was counted".into(),
        };
        let side = if is_now { "now" } else { "the baseline" };
        let remarks: String =
            remarks(report, spelling).iter().map(|remark| format!("\n{remark}")).collect();
        Err(anyhow!("{side} has no events, so no share can be compared: {cause}{remarks}"))
    }
}
