//! The library's types as [`DynSummary`], and the choice among them.

use std::any::Any;
use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use topsketch::{
    Algorithm, Conservative, CountMin, Header, KeyType, Kind, Label, Plain, Sum, Summary, TopK,
    Update, Window,
};

use super::{
    AnySummary, AnyWindow, DynSummary, Estimate, Facts, Key, Keys, ListsNoKeys, Typed, UnlikeKeys,
};
use crate::spec::{Spec, TopSpec};
use crate::{Answer, Batch, Limit, RisingAnswer, RisingQuery, Top, with_key_type};

/// An empty summary.
pub fn build(spec: &Spec, key_type: KeyType) -> Result<AnySummary> {
    with_key_type!(key_type, K => Ok(match spec {
        Spec::Top(spec) => Box::new(spec.build::<K>()?),
        Spec::Sketch(spec) => match (spec.conservative, spec.spark_seed) {
            (true, Some(_)) => bail!("Spark's layout is never conservative"),
            (true, None) => Box::new(spec.builder::<K, Conservative>().build()?),
            (false, Some(seed)) => Box::new(spec.builder::<K, _>().spark(seed).build()?),
            (false, None) => Box::new(spec.builder::<K, Plain>().build()?),
        },
    }))
}

/// The same cast in another crate would compile every kind of summary there again.
#[inline(never)]
pub fn as_dyn(top: &Top) -> &dyn DynSummary {
    top
}

/// Spark's bytes have no mark but their version.
pub fn is_sparks(saved: &[u8]) -> bool {
    saved.starts_with(&[0, 0, 0, 1])
}

/// Loads one saved summary, or Spark's bytes, with its keys as `key_type`.
pub fn load(saved: &[u8], key_type: KeyType) -> Result<AnySummary> {
    let kind = if is_sparks(saved) { None } else { Some(Header::read(saved)?.kind) };
    with_key_type!(key_type, K => Ok(match kind {
        None => Box::new(CountMin::<K>::from_spark_bytes(saved)?),
        Some(Kind::TopK(_)) => Box::new(TopK::<K>::from_bytes(saved)?),
        Some(Kind::CountMin) => Box::new(CountMin::<K, Plain>::from_bytes(saved)?),
        Some(_) => Box::new(CountMin::<K, Conservative>::from_bytes(saved)?),
    }))
}

/// What differs from kind to kind.
pub trait Concrete: Summary<Key: Typed> {
    fn own_facts(&self) -> Facts;

    fn empty_for<K: Typed + ?Sized>(&self) -> Result<AnySummary>;

    fn draw(_sum: &Sum<Self>, _label: Label, _limit: Limit) -> Result<Answer> {
        Err(ListsNoKeys.into())
    }

    fn compare(
        _now: &[&Self],
        _baseline: &[&Self],
        _label: Label,
        _query: RisingQuery,
    ) -> Result<RisingAnswer> {
        Err(ListsNoKeys.into())
    }
}

impl<K: Typed + ?Sized> Concrete for TopK<K> {
    fn own_facts(&self) -> Facts {
        Facts {
            algorithm: Some(self.algorithm().name()),
            memory: self.memory(),
            untracked_max: Some(self.untracked_max()),
            counters: self.counters(),
            dimensions: self.dimensions(),
            conservative: self.is_conservative(),
            decay: self.decay(),
            seed: Some(self.seed()),
            ..Facts::default()
        }
    }

    fn empty_for<L: Typed + ?Sized>(&self) -> Result<AnySummary> {
        let (memory, counters) = (self.memory(), self.counters());
        let has_heap = matches!(self.algorithm(), Algorithm::CountMin | Algorithm::HeavyKeeper);
        let mut spec = TopSpec {
            algorithm: self.algorithm(),
            seed: self.seed(),
            memory,
            counters: counters.filter(|_| memory.is_none() && !has_heap),
            dimensions: self.dimensions().filter(|_| memory.is_none()),
            candidates: None,
            conservative: self.is_conservative(),
            decay: self.decay(),
        };
        // A budget may have cut the candidates that were asked for, by as much as the keys' type needs.
        // If the default gives the same summary, that is what was asked for.
        if has_heap && spec.build::<K>()?.counters() != counters {
            spec.candidates = counters;
        }
        Ok(Box::new(spec.build::<L>()?))
    }

    fn draw(sum: &Sum<Self>, label: Label, limit: Limit) -> Result<Answer> {
        let above = limit.threshold(sum.total()).map(|threshold| sum.above(threshold));
        Ok(Answer::new(label, above.unwrap_or_else(|| sum.chart(limit.rows())), K::to_text))
    }

    fn compare(
        now: &[&Self],
        baseline: &[&Self],
        label: Label,
        query: RisingQuery,
    ) -> Result<RisingAnswer> {
        query.answer(label, now, baseline)
    }
}

impl<K: Typed + ?Sized, U: Update> Concrete for CountMin<K, U> {
    fn own_facts(&self) -> Facts {
        Facts {
            dimensions: Some((self.width(), self.depth())),
            conservative: !(self as &dyn Any).is::<CountMin<K>>(),
            subtracted: self.is_subtracted(),
            seed: self.seed(),
            epsilon: Some(self.epsilon()),
            delta: Some(self.delta()),
            error_bound: Some(self.error_bound()),
            ..Facts::default()
        }
    }

    fn empty_for<L: Typed + ?Sized>(&self) -> Result<AnySummary> {
        let builder = CountMin::<L, U>::builder().dimensions(self.width(), self.depth());
        match self.seed() {
            Some(seed) => Ok(Box::new(builder.seed(seed).build()?)),
            None => load(&DynSummary::to_spark_bytes(self)?, L::KEY_TYPE),
        }
    }
}

const NOT_PLAIN: &str = "only a plain Count-Min can do that, and this one is conservative";

/// `other` as a summary of our own type.
fn alike<S: Concrete>(other: &dyn DynSummary) -> Result<Cow<'_, S>> {
    if let Some(other) = (other as &dyn Any).downcast_ref() {
        return Ok(Cow::Borrowed(other));
    }
    let (ours, theirs) = (S::Key::KEY_TYPE, other.key_type());
    let is_string = |key_type| matches!(key_type, KeyType::Text | KeyType::Bytes);
    let saved = if other.total() == 0 {
        other.retyped(ours)?.to_bytes()
    } else {
        ensure!(ours == theirs || (is_string(ours) && is_string(theirs)), UnlikeKeys(ours, theirs));
        other.to_bytes()
    };
    S::from_bytes(&saved).map(Cow::Owned).map_err(|error| anyhow!("the summaries differ: {error}"))
}

fn sum<'a, S: Concrete>(parts: &[&'a dyn DynSummary]) -> Result<Sum<'a, S>> {
    let typed = parts.iter().map(|&part| (part as &dyn Any).downcast_ref());
    Ok(Sum::new(typed.collect::<Option<Vec<_>>>().context("the summaries differ in type")?)?)
}

impl<S: Concrete> DynSummary for S {
    fn key_type(&self) -> KeyType {
        S::Key::KEY_TYPE
    }

    fn total(&self) -> u64 {
        Summary::total(self)
    }

    fn memory_used(&self) -> usize {
        Summary::memory_used(self)
    }

    fn facts(&self) -> Facts {
        Facts { memory_used: Summary::memory_used(self), ..self.own_facts() }
    }

    fn add(&mut self, key: Key, weight: u64) -> Result<()> {
        Ok(Summary::add(self, S::Key::item(key)?, weight)?)
    }

    fn add_all(&mut self, keys: Keys, weights: Option<&[u64]>) -> Result<()> {
        let keys = S::Key::items(keys)?;
        Ok(match weights {
            Some(weights) => self.add_weighted(keys, weights),
            None => Summary::add_all(self, keys.iter().copied()),
        }?)
    }

    fn add_batch(&mut self, batch: Batch) -> Result<()> {
        let mut keys = Vec::with_capacity(batch.keys().len());
        for text in batch.keys() {
            keys.push(S::Key::item(Key::parse(text, S::Key::KEY_TYPE)?)?);
        }
        DynSummary::add_all(self, S::Key::batch(&keys), batch.weights)
    }

    /// Text finds its bytes, which are what the command line saves.
    fn estimate(&self, parts: &[&dyn DynSummary], key: Key) -> Result<Estimate> {
        let sum = sum::<S>(parts)?;
        let key = S::Key::item(match key {
            _ if sum.total() == 0 => return Ok(Estimate::default()),
            Key::Text(text) if S::Key::KEY_TYPE == KeyType::Bytes => Key::Bytes(text.as_bytes()),
            key => key,
        })?;
        let bounds = sum.bounds(key);
        Ok(Estimate { count: sum.estimate(key), lower: bounds.lower, upper: bounds.upper })
    }

    fn answer(&self, parts: &[&dyn DynSummary], label: Label, limit: Limit) -> Result<Answer> {
        S::draw(&sum(parts)?, label, limit)
    }

    fn rising(
        &self,
        now: &[&dyn DynSummary],
        baseline: &[&dyn DynSummary],
        label: Label,
        query: RisingQuery,
    ) -> Result<RisingAnswer> {
        let parts = now.iter().chain(baseline);
        ensure!(parts.clone().all(|part| part.facts().algorithm.is_some()), ListsNoKeys);
        let parts = parts.map(|&part| alike::<S>(part)).collect::<Result<Vec<_>>>()?;
        let parts = Vec::from_iter(parts.iter().map(Cow::as_ref));
        S::compare(&parts[..now.len()], &parts[now.len()..], label, query)
    }

    fn merge(&mut self, other: &dyn DynSummary) -> Result<()> {
        Ok(Summary::merge(self, &*alike(other)?)?)
    }

    fn check_merges(&self, other: &dyn DynSummary) -> Result<()> {
        sum::<S>(&[self, other]).map(drop)
    }

    fn subtract(&mut self, part: &dyn DynSummary) -> Result<()> {
        let whole: &mut CountMin<S::Key> =
            (self as &mut dyn Any).downcast_mut().context(NOT_PLAIN)?;
        Ok(whole.subtract(&*alike(part)?)?)
    }

    fn budget(&self) -> Option<usize> {
        let Facts { memory, dimensions, .. } = self.own_facts();
        memory.filter(|_| dimensions.is_none())
    }

    fn shrink(&mut self, budget: usize) -> Result<()> {
        let top: Option<&mut TopK<S::Key>> = (self as &mut dyn Any).downcast_mut();
        Ok(top.context("only a top-K can shrink")?.shrink(budget)?)
    }

    fn clear(&mut self) {
        Summary::clear(self);
    }

    fn to_bytes(&self) -> Vec<u8> {
        Summary::to_bytes(self)
    }

    fn to_spark_bytes(&self) -> Result<Vec<u8>> {
        let plain: &CountMin<S::Key> = (self as &dyn Any).downcast_ref().context(NOT_PLAIN)?;
        Ok(plain.to_spark_bytes()?)
    }

    fn load_alike(&self, saved: &[u8]) -> Result<AnySummary> {
        Ok(Box::new(S::from_bytes(saved)?))
    }

    fn copy(&self) -> AnySummary {
        Box::new(self.clone())
    }

    fn retyped(&self, key_type: KeyType) -> Result<AnySummary> {
        with_key_type!(key_type, K => self.empty_for::<K>())
    }

    fn window(&self, length: Duration, slice: Duration, now: i64) -> Result<AnyWindow> {
        Ok(Box::new(Window::new(self.clone(), length, slice, now)?))
    }
}
