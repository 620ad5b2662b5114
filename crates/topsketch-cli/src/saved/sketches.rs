//! Saved Count-Mins, in our format or Spark's.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use topsketch::{Bundle, Conservative, CountMin, Plain, Update};

use super::{Oracle, Saved, SavedFile, TypedKey, parts};
use crate::arguments::Selection;
use crate::output::text::grouped;

pub struct Sketches<K: ?Sized, U> {
    bundle: Bundle<CountMin<K, U>>,
    /// Whether it came as Spark's bytes, and so is saved as those.
    is_sparks: bool,
}

/// What only a plain sketch can do.
pub trait Abilities: Update + Sized {
    const IS_CONSERVATIVE: bool;

    fn read<K: TypedKey + ?Sized>(file: &SavedFile) -> Result<Bundle<CountMin<K, Self>>> {
        file.bundle()
    }

    fn sparks_bytes<K: TypedKey + ?Sized>(sketch: &CountMin<K, Self>) -> Result<Vec<u8>> {
        Ok(sketch.to_bytes())
    }

    fn subtract<K: TypedKey + ?Sized>(
        _whole: &mut CountMin<K, Self>,
        _part: &CountMin<K, Self>,
    ) -> Result<()> {
        bail!("nothing can be subtracted from a conservative Count-Min")
    }
}

impl Abilities for Conservative {
    const IS_CONSERVATIVE: bool = true;
}

impl Abilities for Plain {
    const IS_CONSERVATIVE: bool = false;

    fn read<K: TypedKey + ?Sized>(file: &SavedFile) -> Result<Bundle<CountMin<K>>> {
        if file.header.is_some() {
            return file.bundle();
        }
        let sketch = CountMin::from_spark_bytes(&file.bytes);
        sketch
            .map(Bundle::from)
            .with_context(|| format!("{}, read as Spark's Count-Min", file.name))
    }

    fn sparks_bytes<K: TypedKey + ?Sized>(sketch: &CountMin<K>) -> Result<Vec<u8>> {
        Ok(sketch.to_spark_bytes()?)
    }

    fn subtract<K: TypedKey + ?Sized>(whole: &mut CountMin<K>, part: &CountMin<K>) -> Result<()> {
        Ok(whole.subtract(part)?)
    }
}

impl<K: TypedKey + ?Sized, U: Abilities> Sketches<K, U> {
    pub fn load(file: &SavedFile) -> Result<Self> {
        Ok(Self { bundle: U::read(file)?, is_sparks: file.header.is_none() })
    }

    fn merged(&self, selection: &Selection) -> Result<CountMin<K, U>> {
        let mut all = self.bundle.like().clone();
        parts::select(&self.bundle, selection)?
            .into_iter()
            .try_for_each(|(_, sketch)| all.merge(sketch))?;
        Ok(all)
    }
}

impl<K: TypedKey + ?Sized, U: Abilities> Saved for Sketches<K, U> {
    fn merge(&mut self, other: &SavedFile) -> Result<()> {
        Ok(self.bundle.merge(U::read(other)?)?)
    }

    fn subtract(&mut self, part: &SavedFile) -> Result<()> {
        let mut rest: BTreeMap<_, _> = self.bundle.clone().into_summaries().collect();
        for (label, part) in U::read::<K>(part)?.into_summaries() {
            U::subtract(
                rest.get_mut(&label).context("it has a group or a slice that was never added")?,
                &part,
            )?;
        }
        self.bundle = Bundle::new(self.bundle.like().clone());
        Ok(rest.into_iter().try_for_each(|(label, sketch)| self.bundle.add(label, sketch))?)
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        match self.bundle.iter().next() {
            Some((_, only)) if self.is_sparks && self.bundle.iter().len() == 1 => {
                U::sparks_bytes(only)
            }
            _ => Ok(self.bundle.to_bytes()),
        }
    }

    fn info(&self) -> Value {
        let like = self.bundle.like();
        let parameters = json!({
            "kind": "count-min",
            "layout": if like.seed().is_some() { "native" } else { "spark" },
            "key_type": (!self.is_sparks).then_some(K::NAME),
            "seed": like.seed(),
            "width": like.width(),
            "depth": like.depth(),
            "conservative": U::IS_CONSERVATIVE,
            "subtracted": self.bundle.iter().any(|(_, sketch)| sketch.is_subtracted()),
            "epsilon": like.epsilon(),
            "delta": like.delta(),
            "error_bound": (like.epsilon() * self.bundle.total() as f64) as u64,
        });
        parts::info(&self.bundle, parameters)
    }

    fn oracle(&self, selection: &Selection) -> Result<Oracle<'_>> {
        let sketch = self.merged(selection)?;
        let mut legend = format!(
            "Total {}. Each true count is certain to lie from lower to upper.\n\
             It reaches likely lower with probability {:.2}% (1 − δ). A count of at most {} (ε·N) is noise.\n",
            grouped(sketch.total()),
            (10_000.0 * (1.0 - sketch.delta())).floor().min(9999.0) / 100.0,
            grouped(sketch.error_bound()),
        );
        if sketch.is_subtracted() {
            legend += "All this holds only if what was subtracted from the sketch had been added to it.\n";
        }
        let answer = move |key: &[u8]| {
            let key = K::parse(key)?;
            let (count, bounds) = (sketch.estimate(key.clone()), sketch.bounds(key.clone()));
            let (likely_lower, noise) = (sketch.likely_lower(key.clone()), sketch.is_noise(key));
            Ok(
                json!({ "count": count, "lower": bounds.lower, "upper": bounds.upper, "likely_lower": likely_lower, "noise": noise }),
            )
        };
        Ok(Oracle { answer: Box::new(answer), legend })
    }
}
