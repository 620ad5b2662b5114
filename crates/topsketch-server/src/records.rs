//! Converts the stored charts to and from the frozen records of the `store`.

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_bytes::Bytes;
use topsketch_engine::Top;
use topsketch_engine::slicing::aligned;
use topsketch_wire::Position;

use crate::charts::{
    Batch, Claim, Copies, Counts, Delivery, Event, Head, PositionUpdate, Receipt, Settings,
    StoredChart, StoredCharts, Summaries,
};
use crate::store::{Dirty, Encoder, Name, encoded, v1, v2};

type StoredSettings = (v1::Settings, v2::Limits, v2::Publishing);

impl From<Settings> for StoredSettings {
    fn from(settings: Settings) -> Self {
        let Settings {
            window,
            every,
            memory,
            max_memory,
            keep,
            is_public,
            late_before,
            discarded_before,
        } = settings;
        (
            v1::Settings { window, every, memory },
            v2::Limits { max_memory },
            v2::Publishing { keep, is_public, late_before, discarded_before },
        )
    }
}

impl From<StoredSettings> for Settings {
    fn from((first, v2::Limits { max_memory }, publishing): StoredSettings) -> Self {
        let v1::Settings { window, every, memory } = first;
        let v2::Publishing { keep, is_public, late_before, discarded_before } = publishing;
        Self { window, every, memory, max_memory, keep, is_public, late_before, discarded_before }
    }
}

/// Reads an optional record at the end of an object. Objects from older versions lack it.
fn take_optional<T: DeserializeOwned + Default>(bytes: &[u8]) -> postcard::Result<(T, &[u8])> {
    if bytes.is_empty() { Ok((T::default(), bytes)) } else { postcard::take_from_bytes(bytes) }
}

impl From<PositionUpdate> for v2::Change {
    fn from(PositionUpdate { edge, run, positions }: PositionUpdate) -> Self {
        Self::Move { edge, to: stored_positions(run, positions) }
    }
}

fn stored_positions(run: String, positions: Vec<Position>) -> v2::Positions {
    let each =
        positions.into_iter().map(|Position { partition, offset, mark }| (partition, offset, mark));
    v2::Positions { run, positions: each.collect() }
}

pub fn moved(edge: String, v2::Positions { run, positions }: v2::Positions) -> PositionUpdate {
    let each =
        positions.into_iter().map(|(partition, offset, mark)| Position { partition, offset, mark });
    PositionUpdate { edge, run, positions: each.collect() }
}

/// Serializes a batch's events without collecting them first.
pub struct Events<'a>(&'a Batch);

impl Serialize for Events<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let stored =
            |Event { key_len, group, weight, time }| v1::Event { key_len, group, weight, time };
        out.collect_seq(self.0.events().map(stored))
    }
}

/// The record of a delivery that was admitted at `now`.
pub fn added<'a>(
    chart: &'a str,
    now: i64,
    claim: Option<&Claim>,
    delivery: &'a Delivery,
) -> v2::Entry<'a, Events<'a>> {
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
            let groups = batch.groups.iter().map(|group| Bytes::new(group)).collect();
            v1::Delivery::Events { groups, keys: Bytes::new(&batch.keys), events: Events(batch) }
        }
    };
    v2::Entry::Charts(v1::Change::Add { chart, now, claim, delivery })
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

impl StoredCharts {
    /// Applies a change from the journal. It was checked against the limits before the restart.
    pub fn replay(&mut self, change: v1::Change, dirty: &mut Dirty) -> anyhow::Result<()> {
        match change {
            v1::Change::Create { chart, settings, now } => self.create(
                chart,
                (settings, Default::default(), Default::default()).into(),
                now,
                dirty,
            )?,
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
                let sorted = delivery.sort(&chart.head.settings, now)?;
                chart.count(&sorted, Copies::default(), claim.as_ref(), dirty)?;
            }
        }
        Ok(())
    }

    /// Encodes the present state of an object, or returns `None` if it has been deleted.
    pub fn save(&self, name: &Name) -> Option<Encoder> {
        let bytes = match name {
            Name::Head(chart) => {
                let Head { settings, now, counts: Counts { accepted, late } } =
                    self.0.get(chart)?.head;
                let (settings, limits, publishing) = settings.into();
                encoded(&(v1::Head { settings, now, accepted, late }, limits, publishing))
            }
            Name::Slice(chart, group, start) => {
                let StoredChart { head, tables, .. } = self.0.get(chart)?;
                let slice = (*start, start + head.settings.every);
                let top = tables.slices(group.as_deref())?.get(&slice)?.clone();
                return Some(Box::new(move |take| take(&top.to_bytes())));
            }
            Name::Receipt(chart, id) => {
                let Receipt { number, mark, counts: Counts { accepted, late }, time } =
                    self.0.get(chart)?.receipts.get(id)?.clone();
                encoded(&v1::Receipt { number, mark, accepted, late, time })
            }
            Name::Positions(chart, edge) => {
                let held = self.0.get(chart)?.positions.of(edge);
                encoded(&stored_positions(held.run?, held.positions))
            }
            Name::Refused(chart, start) => encoded(&self.0.get(chart)?.refused.save(*start)?),
            Name::Blocked(chart, group, key) => {
                self.0.get(chart)?.blocked.has(group, key).then(|| vec![1])?
            }
            Name::Key(..) => return None,
        };
        Some(Box::new(move |take| take(&bytes)))
    }

    pub fn restore(&mut self, name: Name, bytes: &[u8]) -> anyhow::Result<()> {
        match name {
            Name::Head(chart) => {
                let (v1::Head { settings, now, accepted, late }, rest) =
                    postcard::take_from_bytes(bytes)?;
                let (limits, rest) = take_optional(rest)?;
                let head = Head {
                    settings: (settings, limits, take_optional(rest)?.0).into(),
                    now,
                    counts: Counts { accepted, late },
                };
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
            Name::Positions(chart, edge) => {
                self.get_mut(&chart)?.positions.apply(moved(edge, postcard::from_bytes(bytes)?))
            }
            Name::Refused(chart, start) => {
                self.get_mut(&chart)?.refused.restore(start, postcard::from_bytes(bytes)?)
            }
            Name::Blocked(chart, group, key) => self.get_mut(&chart)?.blocked.set(group, key, true),
            Name::Key(..) => {}
        }
        Ok(())
    }
}
