//! Top lists: every algorithm's in the same memory, and two of them word by word.

use serde::Deserialize;
use serde_json::{Value, json};
use topsketch::{Algorithm, TopK};

use super::text::Text;
use super::within;
use crate::error::Result;

const STEPS: usize = 200;

#[derive(Deserialize)]
pub struct RaceParameters {
    words: Option<usize>,
    memory: usize,
    k: usize,
}

impl RaceParameters {
    pub fn answer(&self, text: &Text) -> Result<Value> {
        let (memory, k) =
            (within("memory", self.memory, 1 << 10..=1 << 20)?, within("k", self.k, 1..=100)?);
        let reading = text.read(self.words);
        let truth = &reading.truth[..k.min(reading.truth.len())];
        let list = |&algorithm: &Algorithm| {
            let builder = TopK::<str>::builder().algorithm(algorithm).memory(memory);
            let has_heap = matches!(algorithm, Algorithm::CountMin | Algorithm::HeavyKeeper);
            let mut top = if has_heap { builder.candidates(k) } else { builder }.build()?;
            top.add_all(reading.words())?;
            let rows = top.chart(k).into_rows().into_iter().map(|row| {
                let count = reading.count(&row.key).unwrap_or(0);
                let belongs = truth.last().is_some_and(|&(_, least)| count >= least);
                json!({ "key": row.key, "count": row.count, "certain": row.certain, "truth": count, "belongs": belongs })
            });
            Ok(json!({ "algorithm": algorithm.name(), "rows": rows.collect::<Value>() }))
        };
        Ok(
            json!({ "truth": truth, "lists": Algorithm::ALL.iter().map(list).collect::<Result<Value>>()? }),
        )
    }
}

#[derive(Deserialize)]
pub struct StepsParameters {
    counters: usize,
}

impl StepsParameters {
    /// After each of the text's first words: the counters of Space-Saving, and those of Misra–Gries.
    pub fn answer(&self, text: &Text) -> Result<Value> {
        let (counters, reading) =
            (within("counters", self.counters, 1..=12)?, text.read(Some(STEPS)));
        let build =
            |algorithm| TopK::<str>::builder().algorithm(algorithm).counters(counters).build();
        let mut tops = [build(Algorithm::SpaceSaving)?, build(Algorithm::MisraGries)?];
        let step = |(at, word): (usize, &str)| {
            let states = tops.iter_mut().map(|top| {
                top.add(word, 1)?;
                let rows = top.chart(counters).into_rows().into_iter().map(|row| {
                    let truth = reading.words().take(at + 1).filter(|&read| read == row.key).count();
                    json!({ "key": row.key, "count": row.count, "lower": row.lower, "upper": row.upper, "truth": truth })
                });
                Ok(rows.collect::<Value>())
            });
            Ok(json!({ "word": word, "counters": states.collect::<Result<Value>>()? }))
        };
        reading.words().enumerate().map(step).collect()
    }
}
