//! One type for all the top-K algorithms.

mod algorithm;
mod builder;

use std::borrow::{Borrow, Cow};
use std::fmt;

pub use algorithm::Algorithm;
pub use builder::TopKBuilder;
use builder::{DEFAULT_MEMORY, OWN_BYTES};

use crate::batch::{Batch, Sink, add_all, add_weighted};
use crate::chart::{self, Bounds, Chart, Entry, RowLimit};
use crate::classics::{CountMinHeap, HeavyKeeper, MisraGries, SpaceSaving};
use crate::engine::Engine;
use crate::error::{Error, Result, alike, grown, within};
use crate::hash::{DEFAULT_SEED, Hasher};
use crate::key::{AsKey, Key, RawOf};
use crate::leaders::Leaders;
use crate::saved::{Header, Kind, Reader, Writer};
use crate::summary::Internals;

#[derive(Clone, Debug)]
pub(crate) enum AnyEngine<S> {
    Leaders(Leaders<S>),
    SpaceSaving(Box<SpaceSaving<S>>),
    MisraGries(Box<MisraGries<S>>),
    CountMin(Box<CountMinHeap<S>>),
    HeavyKeeper(Box<HeavyKeeper<S>>),
}

/// Evaluates `$body` with `$engine` bound to whichever engine is in use.
macro_rules! with_engine {
    ($of:expr, $engine:ident => $body:expr) => {
        match $of {
            AnyEngine::Leaders($engine) => $body,
            AnyEngine::SpaceSaving($engine) => $body,
            AnyEngine::MisraGries($engine) => $body,
            AnyEngine::CountMin($engine) => $body,
            AnyEngine::HeavyKeeper($engine) => $body,
        }
    };
}

/// Evaluates `$body` with the engines of two summaries, or gives `$unlike` if they differ.
macro_rules! with_engines {
    ($of:expr, ($ours:ident, $theirs:ident) => $body:expr, $unlike:expr) => {
        match $of {
            (AnyEngine::Leaders($ours), AnyEngine::Leaders($theirs)) => $body,
            (AnyEngine::SpaceSaving($ours), AnyEngine::SpaceSaving($theirs)) => $body,
            (AnyEngine::MisraGries($ours), AnyEngine::MisraGries($theirs)) => $body,
            (AnyEngine::CountMin($ours), AnyEngine::CountMin($theirs)) => $body,
            (AnyEngine::HeavyKeeper($ours), AnyEngine::HeavyKeeper($theirs)) => $body,
            _ => $unlike,
        }
    };
}

/// Finds the most frequent keys in fixed memory, with bounds that always hold.
///
/// `K` is any [`Key`], such as `str`, `u64` or `IpAddr`. The algorithm is [Leaders](Algorithm::Leaders) unless the
/// [builder](Self::builder) is given another.
///
/// ```
/// let mut traffic = topsketch::TopK::<u64>::with_memory(64 << 10)?;
/// traffic.add(0x0a00_0001, 1500)?;
/// traffic.add_weighted(&[0x0a00_0002, 0x0a00_0001], &[40, 60])?;
///
/// let chart = traffic.chart(1);
/// assert_eq!((chart.rows()[0].key, chart.rows()[0].count), (0x0a00_0001, 1560));
/// assert_eq!(chart.unlisted_max(), 40);
/// # Ok::<(), topsketch::Error>(())
/// ```
pub struct TopK<K: Key + ?Sized> {
    pub(crate) engine: AnyEngine<K::Store>,
    total: u64,
    budget: Option<usize>,
}

impl<K: Key + ?Sized> TopK<K> {
    /// An empty summary that may grow to 1 MiB.
    pub fn new() -> Self {
        let leaders = Leaders::new(DEFAULT_MEMORY - OWN_BYTES, Hasher::new(DEFAULT_SEED));
        Self { engine: AnyEngine::Leaders(leaders), total: 0, budget: Some(DEFAULT_MEMORY) }
    }

    /// An empty summary that may grow to `bytes`, from 1 KiB to 4 GiB.
    pub fn with_memory(bytes: usize) -> Result<Self> {
        Self::builder().memory(bytes).build()
    }

    /// A builder, for a seed or another algorithm.
    pub fn builder() -> TopKBuilder<K> {
        TopKBuilder::new()
    }

    /// Counts `key` `weight` times. It fails only if the total would pass [`u64::MAX`].
    #[inline]
    pub fn add(&mut self, key: impl AsKey<K>, weight: u64) -> Result<()> {
        grown(self.total, weight)?;
        self.add_one(key.as_key().raw().borrow(), weight);
        Ok(())
    }

    /// Counts each key once, up to three times as fast as a loop of [`add`](Self::add).
    ///
    /// The guarantees are the same, though the bounds may differ a little from the loop's.
    pub fn add_all(&mut self, keys: impl IntoIterator<Item: AsKey<K>>) -> Result<()> {
        add_all::<K, _>(self, keys.into_iter())
    }

    /// Counts each key with the weight at the same index: all of them or, on an error, none.
    pub fn add_weighted(&mut self, keys: &[impl AsKey<K>], weights: &[u64]) -> Result<()> {
        add_weighted::<K, _>(self, keys, weights)
    }

    /// The `k` keys with the greatest counts, or all that are tracked if those are fewer.
    pub fn chart(&self, k: usize) -> Chart<K::Owned> {
        chart::owned::<K>(self.draw(RowLimit::Top(k)))
    }

    /// Every tracked key whose count may exceed `threshold`. The chart
    /// [is complete](Chart::is_complete) if no other key's can.
    pub fn above(&self, threshold: u64) -> Chart<K::Owned> {
        chart::owned::<K>(self.draw(RowLimit::Above(threshold)))
    }

    /// The range of any key's true count, whether it is tracked or not.
    pub fn bounds(&self, key: impl AsKey<K>) -> Bounds {
        let Entry { lower, upper, .. } = self.entry(key.as_key().raw().borrow());
        Bounds { lower, upper }
    }

    /// The algorithm's best estimate of any key's count, within its bounds.
    pub fn estimate(&self, key: impl AsKey<K>) -> u64 {
        self.entry(key.as_key().raw().borrow()).count
    }

    /// Every key whose true count is above this is tracked. While it is 0, all counts are exact,
    /// except under [`Algorithm::CountMin`].
    pub fn untracked_max(&self) -> u64 {
        with_engine!(&self.engine, engine => engine.ceiling())
    }

    pub(crate) fn draw(&self, limit: RowLimit) -> Chart<&RawOf<K>> {
        chart::draw(self.entries(), self.untracked_max(), self.total, limit)
    }

    pub(crate) fn entry<'a>(&self, key: &'a RawOf<K>) -> Entry<'a, RawOf<K>> {
        with_engine!(&self.engine, engine => engine.entry(key))
    }

    pub(crate) fn entries(&self) -> Vec<Entry<'_, RawOf<K>>> {
        with_engine!(&self.engine, engine => engine.entries().collect())
    }

    /// Ceilings on the untracked keys of equal ranges of hashes.
    pub(crate) fn floors(&self) -> Cow<'_, [u64]> {
        match &self.engine {
            AnyEngine::Leaders(leaders) if leaders.ceiling() > 0 => leaders.floors().into(),
            _ => vec![self.untracked_max()].into(),
        }
    }

    /// Adds a summary with the same algorithm and seed. The bounds then hold for both streams
    /// together.
    ///
    /// The two may differ in size, except under [`Algorithm::CountMin`]. The receiver keeps its own.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        self.check_merges(other)?;
        let total = grown(self.total, other.total)?;
        with_engines!((&mut self.engine, &other.engine), (ours, theirs) => ours.merge(theirs), Ok(()))?;
        self.total = total;
        Ok(())
    }

    /// Lowers the budget to `memory` bytes. The bounds still hold, but may widen, since the weakest
    /// keys are forgotten if not all fit. A budget that is no greater than `memory` stays as it is.
    ///
    /// It fails for a summary that was not sized by memory, and under [`Algorithm::CountMin`] and
    /// [`Algorithm::HeavyKeeper`].
    ///
    /// ```
    /// let mut top = topsketch::TopK::<u64>::new();
    /// top.add_all([7; 5_000].into_iter().chain(8..20_000))?;
    /// top.shrink(4 << 10)?;
    ///
    /// assert!(top.memory_used() <= 4 << 10);
    /// let first = top.chart(1).into_rows().remove(0);
    /// assert_eq!((first.key, first.lower, first.certain), (7, 5_000, true));
    /// # Ok::<(), topsketch::Error>(())
    /// ```
    pub fn shrink(&mut self, memory: usize) -> Result<()> {
        let Some(budget) = self.budget.filter(|_| self.dimensions().is_none()) else {
            let reason =
                "can be lowered only for leaders, space-saving or misra-gries, sized by memory";
            return Err(Error::parameter("memory", reason));
        };
        if memory >= budget {
            return Ok(());
        }
        if let AnyEngine::Leaders(leaders) = &mut self.engine {
            leaders.shrink(builder::budget(memory)? - OWN_BYTES);
            self.budget = Some(memory);
        } else {
            let builder = Self::builder().algorithm(self.algorithm()).seed(self.seed());
            let mut smaller = builder.memory(memory).build()?;
            smaller.merge(self)?;
            *self = smaller;
        }
        Ok(())
    }

    pub(crate) fn take_back(&mut self, key: &RawOf<K>, weight: u64) -> Result<()> {
        let is_possible = weight <= self.entry(key).upper && weight <= self.total;
        let (AnyEngine::Leaders(leaders), true) = (&mut self.engine, is_possible) else {
            return Err(Error::parameter(
                "weight",
                "was never added to that key of a leaders top-K",
            ));
        };
        leaders.take_back(key, weight);
        self.total -= weight;
        Ok(())
    }

    /// Forgets every count, and keeps the parameters.
    pub fn clear(&mut self) {
        with_engine!(&mut self.engine, engine => engine.clear());
        self.total = 0;
    }

    /// The sum of all weights.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The algorithm in use.
    pub fn algorithm(&self) -> Algorithm {
        match self.engine {
            AnyEngine::Leaders(_) => Algorithm::Leaders,
            AnyEngine::SpaceSaving(_) => Algorithm::SpaceSaving,
            AnyEngine::MisraGries(_) => Algorithm::MisraGries,
            AnyEngine::CountMin(_) => Algorithm::CountMin,
            AnyEngine::HeavyKeeper(_) => Algorithm::HeavyKeeper,
        }
    }

    /// The hash's seed.
    pub fn seed(&self) -> u64 {
        with_engine!(&self.engine, engine => engine.hasher().seed())
    }

    /// The budget in bytes, unless the summary was sized by counters or dimensions.
    pub fn memory(&self) -> Option<usize> {
        self.budget
    }

    /// Every byte that the summary holds now.
    pub fn memory_used(&self) -> usize {
        let boxed = match &self.engine {
            AnyEngine::Leaders(_) => 0,
            AnyEngine::SpaceSaving(engine) => size_of_val(&**engine),
            AnyEngine::MisraGries(engine) => size_of_val(&**engine),
            AnyEngine::CountMin(engine) => size_of_val(&**engine),
            AnyEngine::HeavyKeeper(engine) => size_of_val(&**engine),
        };
        size_of::<Self>() + boxed + with_engine!(&self.engine, engine => engine.heap_bytes())
    }

    /// The most keys that it tracks: its counters or candidates. Leaders has no fixed number.
    pub fn counters(&self) -> Option<usize> {
        match &self.engine {
            AnyEngine::Leaders(_) => None,
            AnyEngine::SpaceSaving(engine) => Some(engine.capacity().counters),
            AnyEngine::MisraGries(engine) => Some(engine.capacity().counters),
            AnyEngine::CountMin(engine) => Some(engine.capacity().counters),
            AnyEngine::HeavyKeeper(engine) => Some(engine.capacity().counters),
        }
    }

    /// The width and depth, under Count-Min or HeavyKeeper.
    pub fn dimensions(&self) -> Option<(usize, usize)> {
        match &self.engine {
            AnyEngine::CountMin(engine) => Some((engine.shape.width, engine.shape.depth)),
            AnyEngine::HeavyKeeper(engine) => Some((engine.shape.width, engine.shape.depth)),
            _ => None,
        }
    }

    /// Whether it is a Count-Min with conservative updates.
    pub fn is_conservative(&self) -> bool {
        matches!(&self.engine, AnyEngine::CountMin(engine) if engine.is_conservative())
    }

    /// The base of the decay, under HeavyKeeper.
    pub fn decay(&self) -> Option<f64> {
        match &self.engine {
            AnyEngine::HeavyKeeper(engine) => Some(engine.decay()),
            _ => None,
        }
    }

    /// The saved form, which every later version loads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer::new(self.header());
        out.size(self.budget.unwrap_or(0));
        with_engine!(&self.engine, engine => engine.save(&mut out));
        out.finish()
    }

    /// Loads a summary only if its budget is at most `memory`. Use it for untrusted input, since a few
    /// bytes can describe a large summary.
    pub fn from_bytes_within(bytes: &[u8], memory: usize) -> Result<Self> {
        let mut reader = Reader::open(bytes, K::TYPE)?;
        if matches!(reader.header, Header { kind: Kind::TopK(_), bundle: false, .. }) {
            within("the summary's memory", reader.size()?, 1 << 10, memory)?;
        }
        Self::from_bytes(bytes)
    }

    /// Loads what [`to_bytes`](Self::to_bytes) gave. The summary gives the same answers, and can go
    /// on counting.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let reader = Reader::open(bytes, K::TYPE)?;
        let Header { kind: Kind::TopK(algorithm), bundle: false, .. } = reader.header else {
            return Err(reader.header.wrong_kind("a top-K"));
        };
        reader.whole(|reader| {
            let memory = reader.size()?;
            let budgeted = memory > 0 || algorithm == Algorithm::Leaders;
            let budget = budgeted.then(|| builder::budget(memory)).transpose()?;
            let engine = match algorithm {
                Algorithm::Leaders => {
                    AnyEngine::Leaders(Leaders::load(memory - OWN_BYTES, reader)?)
                }
                Algorithm::SpaceSaving => AnyEngine::SpaceSaving(SpaceSaving::load(reader)?.into()),
                Algorithm::MisraGries => AnyEngine::MisraGries(MisraGries::load(reader)?.into()),
                Algorithm::CountMin => {
                    AnyEngine::CountMin(CountMinHeap::load(budgeted, reader)?.into())
                }
                Algorithm::HeavyKeeper => AnyEngine::HeavyKeeper(HeavyKeeper::load(reader)?.into()),
            };
            let most = with_engine!(&engine, engine => engine.most_heap_bytes());
            reader.ensure(!budgeted || most <= memory, "its counters need more than its budget")?;
            if !with_engine!(&engine, engine => engine.entries().all(|entry| K::is_valid(entry.key))) {
                let expected = std::any::type_name::<K>().into();
                return Err(Error::WrongKind { expected, found: "keys that do not fit the type".into() });
            }
            Ok(Self { engine, total: reader.header.total, budget })
        })
    }
}

impl<K: Key + ?Sized> Internals<K> for TopK<K> {
    fn header(&self) -> Header {
        let kind = Kind::TopK(self.algorithm());
        Header { kind, bundle: false, key_type: K::TYPE, seed: self.seed(), total: self.total }
    }

    fn check_merges(&self, other: &Self) -> Result<()> {
        alike("seed", self.seed(), other.seed())?;
        with_engines!(
            (&self.engine, &other.engine),
            (ours, theirs) => ours.check_merges(theirs),
            alike("algorithm", self.algorithm(), other.algorithm())
        )
    }

    fn entry_of<'a>(&self, key: &'a RawOf<K>) -> Entry<'a, RawOf<K>> {
        self.entry(key)
    }
}

impl<K: Key + ?Sized> Sink<RawOf<K>> for TopK<K> {
    fn total(&self) -> u64 {
        self.total
    }

    #[inline(always)]
    fn add_one(&mut self, key: &RawOf<K>, weight: u64) {
        self.total += weight;
        match &mut self.engine {
            AnyEngine::Leaders(leaders) => leaders.add(key, weight),
            classic => with_engine!(classic, engine => engine.add_out_of_line(key, weight)),
        }
    }

    fn add_batch(&mut self, batch: &impl Batch<RawOf<K>>, weight: u64) {
        self.total += weight;
        with_engine!(&mut self.engine, engine => engine.add_batch(batch));
    }
}

impl<K: Key + ?Sized> Default for TopK<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Key + ?Sized> Clone for TopK<K> {
    fn clone(&self) -> Self {
        Self { engine: self.engine.clone(), ..*self }
    }
}

impl<K: Key + ?Sized> fmt::Debug for TopK<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TopK")
            .field("algorithm", &self.algorithm())
            .field("memory", &self.budget)
            .field("total", &self.total)
            .finish_non_exhaustive()
    }
}
