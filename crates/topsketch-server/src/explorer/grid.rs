//! A Count-Min's cells, and how far off each word is.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use topsketch::{Conservative, CountMin, Plain, Update};

use super::text::{Reading, Text};
use super::{lookup, within};
use crate::error::Result;

/// How many of the words that share a cell are named.
const NAMED: usize = 4;

#[derive(Deserialize)]
pub struct GridParameters {
    words: Option<usize>,
    width: usize,
    depth: usize,
    conservative: bool,
    /// The word to explain. By default a word of middling frequency is chosen.
    word: Option<String>,
}

impl GridParameters {
    pub fn answer(&self, text: &Text) -> Result<Value> {
        let reading = text.read(self.words);
        if self.conservative {
            self.answer_with::<Conservative>(&reading)
        } else {
            self.answer_with::<Plain>(&reading)
        }
    }

    fn answer_with<U: Update>(&self, reading: &Reading) -> Result<Value> {
        let (width, depth) =
            (within("width", self.width, 1..=8192)?, within("depth", self.depth, 1..=8)?);
        let mut sketch = CountMin::<str, U>::with_dimensions(width, depth)?;
        sketch.add_all(reading.words())?;

        // Words with the same two counts are one point, which the first of them names.
        let mut points = BTreeMap::new();
        for &(word, count) in &reading.truth {
            points.entry((count, sketch.estimate(word))).or_insert((word, 0)).1 += 1;
        }
        let is_over = |&(count, estimate): &(u64, u64)| estimate - count > sketch.error_bound();
        let over: u64 =
            points.iter().filter(|(counts, _)| is_over(counts)).map(|(_, (_, words))| words).sum();
        let rank = |rank: usize| reading.truth[rank.min(reading.truth.len() - 1)].0;
        let word = match self.word.as_deref().map(str::trim) {
            None | Some("") => rank(49),
            Some(typed) => lookup::spelling(reading, typed),
        };
        Ok(json!({
            "total": sketch.total(),
            "distinct": reading.truth.len(),
            "bytes": width * depth * size_of::<u32>(),
            "error_bound": sketch.error_bound(),
            "delta": sketch.delta(),
            "over": over,
            "rows": (0..depth).map(|row| (0..width).map(|column| sketch.cell(row, column)).collect()).collect::<Vec<Vec<_>>>(),
            "points": points.iter().map(|((count, estimate), (word, words))| json!([count, estimate, word, words])).collect::<Value>(),
            "suggestions": ([0, 9, 99, 999, usize::MAX].map(rank)),
            "word": explain(&sketch, reading, word),
        }))
    }
}

fn explain<U: Update>(sketch: &CountMin<str, U>, reading: &Reading, word: &str) -> Value {
    let (count, columns) = (reading.count(word).unwrap_or(0), sketch.columns(word));
    let similar = if count == 0 { lookup::similar(reading, word) } else { Vec::new() };
    let mut sharers = vec![Vec::new(); columns.len()];
    for &(other, count) in reading.truth.iter().filter(|(other, _)| *other != word) {
        for (row, _) in sketch
            .columns(other)
            .into_iter()
            .enumerate()
            .filter(|&(row, column)| column == columns[row])
        {
            sharers[row].push((other, count));
        }
    }
    let cells = columns.iter().zip(sharers).enumerate().map(|(row, (&column, sharers))| {
        let (value, named) = (sketch.cell(row, column).unwrap_or(0), &sharers[..sharers.len().min(NAMED)]);
        json!({ "column": column, "value": value, "noise": value - count, "sharers": sharers.len(), "named": named })
    });
    json!({ "key": word, "count": count, "estimate": sketch.estimate(word), "similar": similar, "cells": cells.collect::<Value>() })
}

#[derive(Deserialize)]
pub struct SizeParameters {
    epsilon: f64,
    delta: f64,
}

impl SizeParameters {
    pub fn answer(&self) -> Result<Value> {
        let (width, depth) =
            CountMin::<str>::builder().error(self.epsilon, self.delta).planned_dimensions()?;
        Ok(json!({ "width": width, "depth": depth, "bytes": width * depth * size_of::<u32>() }))
    }
}
