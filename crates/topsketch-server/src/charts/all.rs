//! All the stored charts, by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Counts, Head, Settings, StoredChart};
use crate::error::{Reason, RequestError, Result};
use crate::store::{Dirty, Name};

#[derive(Default)]
pub struct StoredCharts(pub BTreeMap<Arc<str>, StoredChart>);

fn missing(name: &str) -> RequestError {
    Reason::NotFound.because(format!("there is no chart {}", topsketch_engine::text::quoted(name)))
}

impl StoredCharts {
    pub fn get(&self, name: &str) -> Result<&StoredChart> {
        self.0.get(name).ok_or_else(|| missing(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut StoredChart> {
        self.0.get_mut(name).ok_or_else(|| missing(name))
    }

    pub fn used(&self) -> usize {
        self.0.values().map(StoredChart::used).sum()
    }

    pub fn create(
        &mut self,
        name: &str,
        settings: Settings,
        now: i64,
        dirty: &mut Dirty,
    ) -> Result<()> {
        let chart =
            StoredChart::new(name.into(), Head { settings, now, counts: Counts::default() })?;
        dirty.mark(Name::Head(chart.name.clone()));
        self.0.insert(chart.name.clone(), chart);
        Ok(())
    }

    pub fn delete(&mut self, name: &str, dirty: &mut Dirty) {
        if let Some(chart) = self.0.remove(name) {
            chart.names().for_each(|name| dirty.mark(name));
        }
    }
}
