//! How one summary did against the truth.

use std::collections::BTreeSet;
use std::f64::consts::E;

use hashbrown::HashMap;
use serde_json::{Value, json};
use topsketch::{Algorithm, TopK};

pub struct Score {
    pub name: String,
    /// Each pair of a true count and an estimate that some key has.
    pub points: BTreeSet<(u64, u64)>,
    /// A Count-Min's e·N/w.
    pub error_bound: Option<f64>,
    delta: Option<f64>,
    recall: f64,
    certain: usize,
    /// The error of each key's estimate, in ascending order.
    errors: Vec<u64>,
    bytes: usize,
}

impl Score {
    /// `exact` is not empty.
    pub fn new(top: &TopK<[u8]>, exact: &HashMap<Vec<u8>, u64>, k: usize) -> Self {
        let k = k.min(exact.len());
        let mut counts: Vec<_> = exact.values().copied().collect();
        // Any key that ties with the k-th is as right as that one, while there is a place for it.
        let kth = *counts.select_nth_unstable_by(k - 1, |a, b| b.cmp(a)).1;
        let places_for_ties = counts[..k].iter().filter(|&&count| count == kth).count();
        let chart = top.chart(k);
        let found = |order| {
            chart.rows().iter().filter(|row| exact[&row.key[..]].cmp(&kth) == order).count()
        };
        let right = found(std::cmp::Ordering::Greater)
            + found(std::cmp::Ordering::Equal).min(places_for_ties);

        let (mut points, mut errors) = (BTreeSet::new(), Vec::with_capacity(exact.len()));
        for (key, &count) in exact {
            let estimate = top.estimate(key);
            points.insert((count, estimate));
            errors.push(estimate.abs_diff(count));
        }
        errors.sort_unstable();
        let grid = top.dimensions().filter(|_| top.algorithm() == Algorithm::CountMin);
        Self {
            name: format!(
                "{}{}",
                top.algorithm(),
                if top.is_conservative() { "-conservative" } else { "" }
            ),
            points,
            error_bound: grid.map(|(width, _)| E * top.total() as f64 / width as f64),
            delta: grid.map(|(_, depth)| (-(depth as f64)).exp()),
            recall: right as f64 / k as f64,
            certain: chart.rows().iter().filter(|row| row.certain).count(),
            errors,
            bytes: top.memory_used(),
        }
    }

    pub fn record(&self, nanoseconds: f64) -> Value {
        let keys = self.errors.len();
        let mean = self.errors.iter().map(|&error| error as f64).sum::<f64>() / keys as f64;
        let tenths = |value: f64| (10.0 * value).round() / 10.0;
        json!({
            "algorithm": self.name,
            "recall": self.recall,
            "certain": self.certain,
            "mean_error": tenths(mean),
            "median_error": self.errors[keys / 2],
            "max_error": self.errors[keys - 1],
            "bytes": self.bytes,
            "ns_per_event": tenths(nanoseconds),
            "over": self.error_bound.map(|bound| self.errors.iter().filter(|&&error| error as f64 > bound).count()),
            "allowed": self.delta.map(|delta| (delta * keys as f64) as u64),
            "delta": self.delta,
        })
    }
}
