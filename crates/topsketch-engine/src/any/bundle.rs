//! A saved bundle of any kind of summary. A single summary is a bundle of one.

use std::any::Any;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use topsketch::internal::{read_bundle, write_bundle};
use topsketch::{Error, Header, KeyType, Label};

use super::summary::load;
use super::{AnySummary, DynSummary, UnlikeKeys, is_sparks, merge_into_larger};

pub struct AnyBundle {
    /// An empty summary with the bundle's parameters.
    pub like: AnySummary,
    pub parts: BTreeMap<Label, AnySummary>,
    /// Whether it came as Spark's bytes, and so is saved as those.
    pub is_sparks: bool,
}

impl AnyBundle {
    /// An empty bundle for summaries `like` this one.
    pub fn new(mut like: AnySummary) -> Self {
        like.clear();
        Self { like, parts: BTreeMap::new(), is_sparks: false }
    }

    /// A bundle of summaries that were saved apart, or `None` if there are none. It has the largest of
    /// their budgets. Text and bytes together give bytes, and an empty summary may have any type of key.
    pub fn of_parts(parts: BTreeMap<Label, AnySummary>) -> Result<Option<Self>> {
        let counted = parts.values().filter(|part| part.total() > 0);
        let (Some(largest), Some(widest)) = (
            parts.values().max_by_key(|part| (part.facts().memory, part.facts().counters)),
            counted.max_by_key(|part| part.key_type() == KeyType::Bytes).or(parts.values().next()),
        ) else {
            return Ok(None);
        };
        let mut bundle = Self::new(largest.retyped(widest.key_type())?);
        for (label, mut part) in parts {
            let key_type = bundle.like.key_type();
            if part.key_type() != key_type {
                part = match part.key_type() {
                    _ if part.total() == 0 => part.retyped(key_type)?,
                    KeyType::Text if key_type == KeyType::Bytes => {
                        load(&part.to_bytes(), key_type)?
                    }
                    other => return Err(UnlikeKeys(key_type, other).into()),
                };
            }
            bundle.add(label, part)?;
        }
        Ok(Some(bundle))
    }

    /// Reads saved bytes, and loads only the summaries whose labels `keep` accepts. `key_type` says
    /// what to load the keys as, given their own type. Spark's bytes have none.
    pub fn read(
        mut input: impl Read,
        key_type: impl Fn(Option<KeyType>) -> Result<KeyType>,
        mut keep: impl FnMut(&Label) -> bool,
    ) -> Result<Self> {
        let (mut start, mut bundle) = (Vec::new(), None::<Self>);
        input.by_ref().take(4).read_to_end(&mut start)?;
        let is_sparks = is_sparks(&start);
        let mut visit = |label: Option<Label>, saved: &[u8]| {
            let label = label.filter(&mut keep);
            match (&mut bundle, label) {
                (Some(_), None) => Ok(()),
                (Some(bundle), Some(label)) => bundle.add(label, bundle.like.load_alike(saved)?),
                (None, label) => {
                    let own = (!is_sparks).then(|| Header::read(saved)).transpose()?;
                    let first = load(saved, key_type(own.map(|header| header.key_type))?)?;
                    let bundle = bundle.insert(Self { is_sparks, ..Self::new(first.clone()) });
                    bundle.parts.extend(label.zip(Some(first)));
                    anyhow::Ok(())
                }
            }
        };
        if is_sparks {
            input.read_to_end(&mut start)?;
            visit(Some(Label::default()), &start)?;
        } else {
            read_bundle(start.chain(input), visit)?;
        }
        Ok(bundle.expect("saved bytes have at least one summary"))
    }

    pub fn write(&self, mut out: impl Write) -> Result<()> {
        if let (true, [only]) = (self.is_sparks, &self.summaries()[..]) {
            return Ok(out.write_all(&only.to_spark_bytes()?)?);
        }
        let save = |&(label, part): &(&Label, &AnySummary)| (label.clone(), part.to_bytes());
        write_bundle(&self.like.to_bytes(), &Vec::from_iter(&self.parts), save, out)
    }

    pub fn summaries(&self) -> Vec<&dyn DynSummary> {
        self.parts.values().map(|part| &**part).collect()
    }

    /// The sum of all weights, unless that is too large.
    pub fn total(&self) -> Result<u64> {
        let mut totals = self.parts.values().map(|part| part.total());
        Ok(totals.try_fold(0, u64::checked_add).ok_or(Error::Overflow)?)
    }

    /// Puts a summary of the bundle's type under `label`, or merges it into the one that is there.
    pub fn add(&mut self, label: Label, summary: AnySummary) -> Result<()> {
        match self.like.check_merges(&*summary) {
            // Summaries that cannot merge may still lie side by side under different labels.
            Err(error) if error.downcast_ref() != Some(&Error::Unmergeable) => return Err(error),
            _ => {}
        }
        match self.parts.entry(label) {
            Entry::Occupied(mut held) => held.get_mut().merge(&*summary)?,
            Entry::Vacant(free) => _ = free.insert(summary),
        }
        Ok(())
    }

    /// The same bundle with summaries of the type of `like`, if they can be loaded as that.
    pub fn converted(mut self, like: &dyn DynSummary) -> Result<Self> {
        if (like as &dyn Any).type_id() != (&*self.like as &dyn Any).type_id() {
            for summary in [&mut self.like].into_iter().chain(self.parts.values_mut()) {
                *summary = like.load_alike(&summary.to_bytes())?;
            }
        }
        Ok(self)
    }

    /// Adds a bundle of its own type. An error may leave a part of that added.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.like.check_merges(&*other.like)?;
        self.total()?.checked_add(other.total()?).ok_or(Error::Overflow)?;
        other.parts.into_iter().try_for_each(|(label, summary)| self.add(label, summary))
    }

    /// Takes away a bundle of plain Count-Mins. An error may leave a part of that taken away.
    pub fn subtract(&mut self, other: Self) -> Result<()> {
        let facts = self.like.facts();
        ensure!(facts.algorithm.is_none(), "only a plain Count-Min can be subtracted from");
        ensure!(!facts.conservative, "nothing can be subtracted from a conservative Count-Min");
        for (label, part) in &other.converted(&*self.like)?.parts {
            let whole = self.parts.get_mut(label);
            whole.context("it has a group or a slice that was never added")?.subtract(&**part)?;
        }
        Ok(())
    }

    /// The merge of all its summaries, in the first one's budget.
    pub fn merged(self) -> Result<AnySummary> {
        self.folded(|sum, part| sum.merge(part))
    }

    /// The merge of all its summaries, in the largest of their budgets.
    pub fn merged_into_largest(self) -> Result<AnySummary> {
        self.folded(merge_into_larger)
    }

    fn folded(self, add: fn(&mut AnySummary, &dyn DynSummary) -> Result<()>) -> Result<AnySummary> {
        let mut parts = self.parts.into_values();
        let mut all = parts.next().unwrap_or(self.like);
        parts.try_for_each(|part| add(&mut all, &*part))?;
        Ok(all)
    }
}
