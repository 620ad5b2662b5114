//! The charts as stored records, and back.

use anyhow::Context;
use serde_bytes::Bytes;
use topsketch_engine::Top;
use topsketch_engine::slicing::aligned;

use crate::charts::{
    Batch, Charts, Claim, Counts, Delivery, Head, Receipt, Settings, StoredChart, Summaries,
};
use crate::store::{Dirty, Name, encoded, v1};

impl From<Settings> for v1::Settings {
    fn from(Settings { window, every, memory }: Settings) -> Self {
        Self { window, every, memory }
    }
}

impl From<v1::Settings> for Settings {
    fn from(v1::Settings { window, every, memory }: v1::Settings) -> Self {
        Self { window, every, memory }
    }
}

/// The record of a delivery that was admitted at `now`.
pub fn added<'a>(
    chart: &'a str,
    now: i64,
    claim: Option<&Claim>,
    delivery: &'a Delivery,
) -> v1::Change<'a> {
    let claim = claim.cloned().map(|Claim { id, number, after, mark }| v1::Claim {
        id,
        number,
        after,
        mark,
    });
    let delivery = match delivery {
        Delivery::Summaries(Summaries { saved, late, .. }) => {
            v1::Delivery::Summaries { saved: Bytes::new(saved), late: *late }
        }
        Delivery::Events(batch) => {
            let events = batch.events.iter().map(|event| v1::Event {
                key_len: event.key_len,
                group: event.group,
                weight: event.weight,
                time: event.time,
            });
            let groups = batch.groups.iter().map(|group| Bytes::new(group)).collect();
            v1::Delivery::Events { groups, keys: Bytes::new(&batch.keys), events: events.collect() }
        }
    };
    v1::Change::Add { chart, now, claim, delivery }
}

fn delivered(record: v1::Delivery) -> anyhow::Result<Delivery> {
    Ok(match record {
        v1::Delivery::Summaries { saved, late } => {
            Delivery::Summaries(Summaries::load(saved.to_vec(), late)?)
        }
        v1::Delivery::Events { groups, keys, events } => {
            let (mut batch, mut keys) = (Batch::with_space(2 * keys.len()), &keys[..]);
            for v1::Event { key_len, group, weight, time } in events {
                let named = keys.split_off(..key_len as usize).zip(groups.get(group as usize));
                let (key, group) = named.context("an event lacks its key or its group")?;
                batch.push(key, group, weight, time)?;
            }
            Delivery::Events(batch)
        }
    })
}

impl Charts {
    /// Makes a change that was admitted before a restart.
    pub fn replay(&mut self, change: v1::Change, dirty: &mut Dirty) -> anyhow::Result<()> {
        match change {
            v1::Change::Create { chart, settings, now } => {
                self.create(chart, settings.into(), now, dirty)?
            }
            v1::Change::Delete { chart } => self.delete(chart, dirty),
            v1::Change::Add { chart, now, claim, delivery } => {
                let claim = claim.map(|v1::Claim { id, number, after, mark }| Claim {
                    id,
                    number,
                    after,
                    mark,
                });
                let (chart, delivery) = (self.get_mut(chart)?, delivered(delivery)?);
                chart.advance(now, dirty);
                chart.count(&delivery.sort(&chart.head.settings, now)?, claim.as_ref(), dirty)?;
            }
        }
        Ok(())
    }

    /// An object's stored form, unless it has gone.
    pub fn save(&self, name: &Name) -> Option<Vec<u8>> {
        match name {
            Name::Head(chart) => {
                let Head { settings, now, counts: Counts { accepted, late } } =
                    self.0.get(chart)?.head;
                Some(encoded(&v1::Head { settings: settings.into(), now, accepted, late }))
            }
            Name::Slice(chart, group, start) => {
                let StoredChart { head, tables, .. } = self.0.get(chart)?;
                let slice = (*start, start + head.settings.every);
                tables.slices(group.as_deref())?.get(&slice).map(|top| top.to_bytes())
            }
            Name::Receipt(chart, id) => {
                let Receipt { number, mark, counts: Counts { accepted, late }, time } =
                    self.0.get(chart)?.receipts.get(id)?.clone();
                Some(encoded(&v1::Receipt { number, mark, accepted, late, time }))
            }
            Name::Key(..) => None,
        }
    }

    pub fn restore(&mut self, name: Name, bytes: &[u8]) -> anyhow::Result<()> {
        match name {
            Name::Head(chart) => {
                let v1::Head { settings, now, accepted, late } = postcard::from_bytes(bytes)?;
                let head =
                    Head { settings: settings.into(), now, counts: Counts { accepted, late } };
                self.0.insert(chart.clone(), StoredChart::new(chart, head)?);
            }
            Name::Slice(chart, group, start) => {
                let StoredChart { head, tables, .. } = self.get_mut(&chart)?;
                tables.update(group.as_deref(), aligned(start, head.settings.every), |top| {
                    *top = Top::from_bytes(bytes)?;
                    Ok(())
                })?;
            }
            Name::Receipt(chart, id) => {
                let v1::Receipt { number, mark, accepted, late, time } =
                    postcard::from_bytes(bytes)?;
                let receipt = Receipt { number, mark, counts: Counts { accepted, late }, time };
                self.get_mut(&chart)?.receipts.insert(id, receipt);
            }
            Name::Key(..) => {}
        }
        Ok(())
    }
}
