//! All the charts, the changes that they go through, and their stored form.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::charts::{Chart, Claim, Counts, Delivery, Head, Settings, Top};
use crate::refusal::{Reason, Result};
use crate::store::{Dirty, Name, encoded};

/// The journal holds these. Only add to the end.
#[derive(Serialize, Deserialize)]
pub enum Change {
    Create { chart: Arc<str>, settings: Settings, now: i64 },
    Delete { chart: Arc<str> },
    Add { chart: Arc<str>, now: i64, claim: Option<Claim>, delivery: Delivery },
}

#[derive(Default)]
pub struct Charts(pub BTreeMap<Arc<str>, Chart>);

fn missing(name: &str) -> crate::refusal::Refusal {
    Reason::NotFound.because(format!("there is no chart {}", topsketch_input::quoted(name)))
}

impl Charts {
    pub fn get(&self, name: &str) -> Result<&Chart> {
        self.0.get(name).ok_or_else(|| missing(name))
    }

    pub fn get_mut(&mut self, name: &str) -> Result<&mut Chart> {
        self.0.get_mut(name).ok_or_else(|| missing(name))
    }

    pub fn used(&self) -> usize {
        self.0.values().map(Chart::used).sum()
    }

    /// Makes a change that was admitted, now or before a restart.
    pub fn apply(&mut self, change: Change, dirty: &mut Dirty) -> Result<()> {
        match change {
            Change::Create { chart, settings, now } => {
                let head = Head { settings, now, counts: Counts::default() };
                self.0.insert(chart.clone(), Chart::new(chart.clone(), head)?);
                dirty.mark(Name::Head(chart));
            }
            Change::Delete { chart } => {
                self.0
                    .remove(&chart)
                    .iter()
                    .flat_map(Chart::names)
                    .for_each(|name| dirty.mark(name));
            }
            Change::Add { chart, now, claim, mut delivery } => {
                if let Delivery::Summaries(summaries) = &mut delivery {
                    summaries.load()?;
                }
                let chart = self.get_mut(&chart)?;
                chart.advance(now, dirty);
                chart.count(&delivery.sort(&chart.head.settings, now)?, claim.as_ref(), dirty)?;
            }
        }
        Ok(())
    }

    /// An object's stored form, unless it has gone.
    pub fn save(&self, name: &Name) -> Option<Vec<u8>> {
        match name {
            Name::Head(chart) => Some(encoded(&self.0.get(chart)?.head)),
            Name::Slice(chart, group, start) => {
                let Chart { head, rings, .. } = self.0.get(chart)?;
                // A chart that was made again may have other slices.
                let is_aligned = head.settings.start_of(*start) == *start;
                rings.get(group.as_deref()).slice(*start).filter(|_| is_aligned).map(Top::to_bytes)
            }
            Name::Receipt(chart, id) => self.0.get(chart)?.receipts.get(id).map(encoded),
            Name::Key(..) => None,
        }
    }

    pub fn restore(&mut self, name: Name, bytes: &[u8]) -> anyhow::Result<()> {
        match name {
            Name::Head(chart) => {
                self.0.insert(chart.clone(), Chart::new(chart, postcard::from_bytes(bytes)?)?);
            }
            Name::Slice(chart, group, start) => {
                let loaded = Top::from_bytes(bytes)?;
                self.get_mut(&chart)?.rings.update(group.as_deref(), start, |top| {
                    *top = loaded;
                    Ok(())
                })?;
            }
            Name::Receipt(chart, id) => {
                self.get_mut(&chart)?.receipts.insert(id, postcard::from_bytes(bytes)?)
            }
            Name::Key(..) => {}
        }
        Ok(())
    }
}
