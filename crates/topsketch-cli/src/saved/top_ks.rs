//! Saved top-Ks.

use anyhow::Result;
use serde_json::{Value, json};
use topsketch::{Bundle, Label, Sum, TopK};
use topsketch_wire::{Cut, Sheet};

use super::{Oracle, Saved, SavedFile, TypedKey, parts};
use crate::arguments::Selection;
use crate::output::text::grouped;

pub struct TopKs<K: TypedKey + ?Sized>(Bundle<TopK<K>>);

impl<K: TypedKey + ?Sized> TopKs<K> {
    pub fn load(file: &SavedFile) -> Result<Self> {
        file.bundle().map(Self)
    }

    fn sheets(&self, selection: &Selection, cut: Cut, each: bool) -> Result<Vec<Sheet>> {
        let parts = parts::select(&self.0, selection)?;
        let sheet = |label, parts: &[(&Label, &TopK<K>)]| {
            Ok(Sheet::new(
                label,
                cut.chart(&Sum::new(parts.iter().map(|(_, top)| *top))?),
                K::bytes,
            ))
        };
        if each {
            return parts.chunks(1).map(|part| sheet(part[0].0.clone(), part)).collect();
        }
        Ok(vec![sheet(
            Label::new(parts::span(parts.iter().copied()), selection.group.clone()),
            &parts,
        )?])
    }
}

impl<K: TypedKey + ?Sized> Saved for TopKs<K> {
    fn merge(&mut self, other: &SavedFile) -> Result<()> {
        Ok(self.0.merge(other.bundle()?)?)
    }

    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.0.to_bytes())
    }

    fn info(&self) -> Value {
        let like = self.0.like();
        let (width, depth) = like.dimensions().unzip();
        let parameters = json!({
            "kind": "top-k",
            "algorithm": like.algorithm().name(),
            "key_type": K::NAME,
            "seed": like.seed(),
            "memory": like.memory(),
            "counters": like.counters(),
            "width": width,
            "depth": depth,
            "conservative": like.is_conservative().then_some(true),
            "decay": like.decay(),
        });
        parts::info(&self.0, parameters)
    }

    fn oracle(&self, selection: &Selection) -> Result<Oracle<'_>> {
        let sum = Sum::new(parts::select(&self.0, selection)?.into_iter().map(|(_, top)| top))?;
        let legend = format!(
            "Total {}. Each true count is certain to lie from lower to upper.\n",
            grouped(sum.total())
        );
        let answer = move |key: &[u8]| {
            let key = K::parse(key)?;
            let (count, bounds) = (sum.estimate(key.clone()), sum.bounds(key));
            Ok(json!({ "count": count, "lower": bounds.lower, "upper": bounds.upper }))
        };
        Ok(Oracle { answer: Box::new(answer), legend })
    }

    fn charts(&self, selection: &Selection, cut: Cut, each: bool) -> Option<Result<Vec<Sheet>>> {
        Some(self.sheets(selection, cut, each))
    }
}
