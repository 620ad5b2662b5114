//! Typed options, their defaults, and the errors that name them.

use std::fmt::Display;

use topsketch::{Algorithm, CountMin, CountMinBuilder, Key, TopK, Update};

/// A default budget has this much for each row: a few slots, and their share of the tail.
pub const BYTES_A_ROW: usize = 640;

/// The default budget of each group of a file, a frame or a query, unless its rows need more.
pub const GROUP_BUDGET: usize = 256 << 10;

/// The parameters of a top-K. The library has a default for each that is left out.
#[derive(Clone, Debug, Default)]
pub struct TopSpec {
    pub algorithm: Algorithm,
    pub seed: u64,
    pub memory: Option<usize>,
    pub counters: Option<usize>,
    pub dimensions: Option<(usize, usize)>,
    pub candidates: Option<usize>,
    pub conservative: bool,
    pub decay: Option<f64>,
}

impl TopSpec {
    /// Makes space for a chart of so many `rows`. A budget that was not given is at least `least`.
    pub fn for_rows(mut self, rows: usize, least: usize) -> Self {
        if self.counters.is_none() && self.dimensions.is_none() {
            self.memory.get_or_insert((BYTES_A_ROW * rows).next_power_of_two().max(least));
        }
        let has_heap = matches!(self.algorithm, Algorithm::CountMin | Algorithm::HeavyKeeper);
        Self { candidates: has_heap.then_some(rows), ..self }
    }

    pub fn build<K: Key + ?Sized>(&self) -> topsketch::Result<TopK<K>> {
        let builder = TopK::builder().algorithm(self.algorithm).seed(self.seed);
        let mut builder = builder.conservative(self.conservative);
        if let Some(bytes) = self.memory {
            builder = builder.memory(bytes);
        }
        if let Some(counters) = self.counters {
            builder = builder.counters(counters);
        }
        if let Some((width, depth)) = self.dimensions {
            builder = builder.dimensions(width, depth);
        }
        if let Some(candidates) = self.candidates {
            builder = builder.candidates(candidates);
        }
        if let Some(decay) = self.decay {
            builder = builder.decay(decay);
        }
        builder.build()
    }
}

/// The parameters of a Count-Min.
#[derive(Clone, Debug, Default)]
pub struct SketchSpec {
    pub epsilon: Option<f64>,
    pub delta: Option<f64>,
    /// Instead of `epsilon` and `delta`.
    pub dimensions: Option<(usize, usize)>,
    pub conservative: bool,
    pub seed: u64,
    /// Instead of `seed`, which gives it Spark's layout.
    pub spark_seed: Option<i32>,
}

impl SketchSpec {
    /// A builder of the right size.
    pub fn builder<K: Key + ?Sized, U: Update>(&self) -> CountMinBuilder<K, U> {
        let builder = CountMin::builder().seed(self.seed);
        match self.dimensions {
            Some((width, depth)) => builder.dimensions(width, depth),
            None => builder.error(self.epsilon.unwrap_or(0.001), self.delta.unwrap_or(0.01)),
        }
    }
}

/// The parameters of either kind of summary.
#[derive(Clone, Debug)]
pub enum Spec {
    Top(TopSpec),
    Sketch(SketchSpec),
}

/// How a front's users write the names of options, for messages that point to one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// `--time-format`
    #[default]
    Flags,
    /// `time_format`
    Keywords,
}

impl Spelling {
    /// Spells the option whose keyword is `name`.
    pub fn of(self, name: &str) -> String {
        match (self, name) {
            (Self::Keywords, _) => name.into(),
            (Self::Flags, "k") => "-k".into(),
            (Self::Flags, "field") => "-f".into(),
            (Self::Flags, _) => format!("--{}", name.replace('_', "-")),
        }
    }

    /// Spells each `{name}` in `sentence`, which must hold no text of a user's.
    pub fn fill(self, sentence: &'static str) -> String {
        let pieces = sentence.split(['{', '}']).enumerate();
        pieces.map(|(at, piece)| if at % 2 == 1 { self.of(piece) } else { piece.into() }).collect()
    }
}

/// An option is wrong, alone or beside another.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(String);

pub fn usage(message: impl Display) -> anyhow::Error {
    UsageError(format!("{message:#}")).into()
}
