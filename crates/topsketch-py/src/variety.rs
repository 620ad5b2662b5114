//! The library's summaries, of every kind and type of key, behind one trait.

use std::any::Any;

use pyo3::IntoPyObject;
use topsketch::{
    Algorithm, Bundle, Conservative, CountMin, Header, KeyType, Kind, Label, Plain, Sum, Summary,
    TopK, Update,
};
use topsketch_input::{listed, quoted};
use topsketch_wire::{Cut, Sheet};

use crate::fault::{Fault, Result};
use crate::key::{self, Key, Keys, Typed, with_type};
use crate::window::{AnyWindow, Span};

pub type Boxed = Box<dyn AnySummary>;

/// A key's estimate, lower and upper.
pub type Answer = (u64, u64, u64);

/// What a summary is. Each kind has only some of these.
#[derive(Default, IntoPyObject)]
pub struct Facts {
    algorithm: Option<&'static str>,
    memory: Option<usize>,
    memory_used: usize,
    untracked_max: Option<u64>,
    dimensions: Option<(usize, usize)>,
    conservative: bool,
    seed: Option<u64>,
    epsilon: Option<f64>,
    delta: Option<f64>,
    error_bound: Option<u64>,
}

pub trait AnySummary: Any + Send + Sync {
    fn key_type(&self) -> KeyType;
    fn total(&self) -> u64;
    fn facts(&self) -> Facts;
    fn add(&mut self, key: Key, weight: u64) -> Result<()>;
    fn add_all(&mut self, keys: Keys, weights: Option<&[u64]>) -> Result<()>;
    fn answer(&self, key: Key) -> Result<Answer>;
    fn sheet(&self, cut: Cut) -> Result<Sheet>;
    fn merge(&mut self, other: &dyn AnySummary) -> Result<()>;
    fn subtract(&mut self, part: &dyn AnySummary) -> Result<()>;
    fn clear(&mut self);
    fn to_bytes(&self) -> Vec<u8>;
    fn to_spark_bytes(&self) -> Result<Vec<u8>>;
    fn copy(&self) -> Boxed;
    /// The same summary for another type of key, which it must be empty for.
    fn retyped(&self, key_type: KeyType) -> Result<Boxed>;
    fn window(&self, span: Span, now: i64) -> Result<Box<dyn AnyWindow>>;
}

/// What differs from kind to kind.
pub trait Variety: Summary<Key: Typed> {
    fn own_facts(&self) -> Facts;

    fn empty_for<K: Typed + ?Sized>(&self) -> Result<Boxed>;

    fn chart(_sum: &Sum<Self>, _cut: Cut) -> Result<Sheet> {
        Err(Fault::of_type("a Count-Min lists no keys; a TopK does"))
    }
}

impl<K: Typed + ?Sized> Variety for TopK<K> {
    fn own_facts(&self) -> Facts {
        Facts {
            algorithm: Some(self.algorithm().name()),
            memory: self.memory(),
            untracked_max: Some(self.untracked_max()),
            seed: Some(self.seed()),
            ..Facts::default()
        }
    }

    fn empty_for<L: Typed + ?Sized>(&self) -> Result<Boxed> {
        let builder = TopK::<L>::builder().algorithm(self.algorithm()).seed(self.seed());
        let mut builder = builder.conservative(self.is_conservative());
        let counters = self.counters().unwrap_or_default();
        builder = match (self.memory(), self.dimensions()) {
            (Some(memory), _) => builder.memory(memory),
            (_, Some((width, depth))) => builder.dimensions(width, depth),
            _ => builder.counters(counters),
        };
        if matches!(self.algorithm(), Algorithm::CountMin | Algorithm::HeavyKeeper) {
            builder = builder.candidates(counters);
        }
        if let Some(decay) = self.decay() {
            builder = builder.decay(decay);
        }
        Ok(Box::new(builder.build()?))
    }

    fn chart(sum: &Sum<Self>, cut: Cut) -> Result<Sheet> {
        Ok(Sheet::new(Label::default(), cut.chart(sum), K::spelt))
    }
}

impl<K: Typed + ?Sized, U: Update> Variety for CountMin<K, U> {
    fn own_facts(&self) -> Facts {
        Facts {
            dimensions: Some((self.width(), self.depth())),
            conservative: plain::<K>(self).is_err(),
            seed: self.seed(),
            epsilon: Some(self.epsilon()),
            delta: Some(self.delta()),
            error_bound: Some(self.error_bound()),
            ..Facts::default()
        }
    }

    fn empty_for<L: Typed + ?Sized>(&self) -> Result<Boxed> {
        let builder = CountMin::<L, U>::builder().dimensions(self.width(), self.depth());
        Ok(match self.seed() {
            Some(seed) => Box::new(builder.seed(seed).build()?),
            None => Box::new(CountMin::<L>::from_spark_bytes(&AnySummary::to_spark_bytes(self)?)?),
        })
    }
}

fn not_plain() -> Fault {
    Fault::of_value("only a plain Count-Min can do that, and this one is conservative")
}

fn plain<K: Typed + ?Sized>(summary: &dyn Any) -> Result<&CountMin<K>> {
    summary.downcast_ref().ok_or_else(not_plain)
}

/// Runs `work` on `other` as a summary of our own type. Text and bytes go together.
fn with_alike<S: Variety>(
    other: &dyn AnySummary,
    work: impl FnOnce(&S) -> Result<()>,
) -> Result<()> {
    if let Some(other) = (other as &dyn Any).downcast_ref() {
        return work(other);
    }
    let (ours, theirs) = (S::Key::KEY_TYPE, other.key_type());
    let is_string = |key_type| matches!(key_type, KeyType::Text | KeyType::Bytes);
    let saved = match other.total() {
        0 => other.retyped(ours)?.to_bytes(),
        _ if ours == theirs || (is_string(ours) && is_string(theirs)) => other.to_bytes(),
        _ => {
            let (ours, theirs) = (key::name(ours), key::name(theirs));
            return Err(Fault::of_value(format!(
                "the summaries differ in key type: {ours} and {theirs}"
            )));
        }
    };
    let unlike = |error| Fault::of_value(format!("the summaries differ: {error}"));
    work(&S::from_bytes(&saved).map_err(unlike)?)
}

/// Looks a key up in `sum`. Text finds its bytes, which are what the command line saves.
pub fn answer<S: Variety>(sum: &Sum<S>, key: Key) -> Result<Answer> {
    let key = S::Key::item(match key {
        _ if sum.total() == 0 => return Ok((0, 0, 0)),
        Key::Text(text) if S::Key::KEY_TYPE == KeyType::Bytes => Key::Bytes(text.as_bytes()),
        key => key,
    })?;
    let bounds = sum.bounds(key);
    Ok((sum.estimate(key), bounds.lower, bounds.upper))
}

impl<S: Variety> AnySummary for S {
    fn key_type(&self) -> KeyType {
        S::Key::KEY_TYPE
    }

    fn total(&self) -> u64 {
        Summary::total(self)
    }

    fn facts(&self) -> Facts {
        Facts { memory_used: self.memory_used(), ..self.own_facts() }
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

    fn answer(&self, key: Key) -> Result<Answer> {
        answer(&Sum::new([self])?, key)
    }

    fn sheet(&self, cut: Cut) -> Result<Sheet> {
        S::chart(&Sum::new([self])?, cut)
    }

    fn merge(&mut self, other: &dyn AnySummary) -> Result<()> {
        with_alike(other, |other| Ok(Summary::merge(self, other)?))
    }

    fn subtract(&mut self, part: &dyn AnySummary) -> Result<()> {
        let whole: &mut CountMin<S::Key> =
            (self as &mut dyn Any).downcast_mut().ok_or_else(not_plain)?;
        with_alike(part, |part| Ok(whole.subtract(part)?))
    }

    fn clear(&mut self) {
        Summary::clear(self);
    }

    fn to_bytes(&self) -> Vec<u8> {
        Summary::to_bytes(self)
    }

    fn to_spark_bytes(&self) -> Result<Vec<u8>> {
        Ok(plain::<S::Key>(self)?.to_spark_bytes()?)
    }

    fn copy(&self) -> Boxed {
        Box::new(self.clone())
    }

    fn retyped(&self, key_type: KeyType) -> Result<Boxed> {
        with_type!(key_type, K => self.empty_for::<K>())
    }

    fn window(&self, span: Span, now: i64) -> Result<Box<dyn AnyWindow>> {
        Ok(Box::new(span.window(self.clone(), now)?))
    }
}

/// Spark's bytes have no mark but their version.
pub fn is_sparks(saved: &[u8]) -> bool {
    saved.starts_with(&[0, 0, 0, 1])
}

/// Loads a summary, or the merge of a bundle's: those of one `group`, or all.
pub fn load(saved: &[u8], key_type: Option<KeyType>, group: Option<&[u8]>) -> Result<Boxed> {
    if is_sparks(saved) {
        let untold =
            "Spark's bytes do not record their keys' type; give key_type=str, bytes or int";
        let key_type = key_type.ok_or_else(|| Fault::of_value(untold))?;
        return with_type!(key_type, K => merged(CountMin::<K>::from_spark_bytes(saved)?.into(), group));
    }
    let header = Header::read(saved)?;
    if let Some(key_type) = key_type.filter(|&given| header.total == 0 && given != header.key_type)
    {
        return load(saved, None, group)?.retyped(key_type);
    }
    with_type!(key_type.unwrap_or(header.key_type), K => match header.kind {
        Kind::TopK(_) => merged(Bundle::<TopK<K>>::from_bytes(saved)?, group),
        Kind::CountMin => merged(Bundle::<CountMin<K, Plain>>::from_bytes(saved)?, group),
        _ => merged(Bundle::<CountMin<K, Conservative>>::from_bytes(saved)?, group),
    })
}

fn merged<S: Variety>(bundle: Bundle<S>, group: Option<&[u8]>) -> Result<Boxed> {
    let mut groups: Vec<_> =
        bundle.iter().filter_map(|(label, _)| label.group.as_deref()).collect();
    if let Some(group) = group.filter(|group| !groups.contains(group)) {
        groups.sort_unstable();
        groups.dedup();
        let names = listed(groups.into_iter().map(String::from_utf8_lossy));
        let known = if names.is_empty() { "it has none".into() } else { format!("it has {names}") };
        return Err(Fault::of_value(format!("there is no group {}; {known}", quoted(group))));
    }
    let empty = bundle.like().clone();
    let mut parts = (bundle.into_summaries())
        .filter(|(label, _)| group.is_none() || label.group.as_deref() == group)
        .map(|(_, part)| part);
    let mut all = parts.next().unwrap_or(empty);
    parts.try_for_each(|part| Summary::merge(&mut all, &part))?;
    Ok(Box::new(all))
}
