//! Summaries labelled by group and slice, saved together.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use crate::error::{Error, Result, grown};
use crate::saved::{Header, Reader, Writer};
use crate::summary::Summary;

/// Which events a summary in a [`Bundle`] counted. Labels are ordered by slice, then by group.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Label {
    /// The start and the end, in milliseconds since the Unix epoch. The end is not included.
    pub slice: Option<(i64, i64)>,
    /// The group, such as a country.
    pub group: Option<Vec<u8>>,
}

impl Label {
    /// A label with a slice, a group, both or neither.
    pub fn new(slice: Option<(i64, i64)>, group: Option<Vec<u8>>) -> Self {
        Self { slice, group }
    }
}

/// Summaries with the same parameters, each under a [`Label`], such as one for each country and minute.
///
/// A single summary is a bundle of one with an empty label. The two are saved alike.
///
/// ```
/// use topsketch::{Bundle, Label, TopK};
///
/// let mut plays = TopK::<str>::new();
/// let mut bundle = Bundle::new(plays.clone());
/// plays.add("Night Drive", 3)?;
/// bundle.add(Label::new(Some((0, 60_000)), Some("DE".into())), plays)?;
///
/// bundle.merge(Bundle::from_bytes(&bundle.to_bytes())?)?;
/// assert_eq!(bundle.iter().map(|(_, plays)| plays.estimate("Night Drive")).collect::<Vec<_>>(), [6]);
/// # Ok::<(), topsketch::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Bundle<S> {
    empty: S,
    parts: BTreeMap<Label, S>,
    total: u64,
}

impl<S: Summary> Bundle<S> {
    /// An empty bundle for summaries that merge with `like`.
    pub fn new(mut like: S) -> Self {
        like.clear();
        Self { empty: like, parts: BTreeMap::new(), total: 0 }
    }

    /// An empty summary with the bundle's parameters.
    pub fn like(&self) -> &S {
        &self.empty
    }

    /// The sum of all weights in all summaries.
    pub fn total(&self) -> u64 {
        self.total
    }

    /// The summaries, in their labels' order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Label, &S)> {
        self.parts.iter()
    }

    /// Takes the summaries out of the bundle.
    pub fn into_summaries(self) -> impl ExactSizeIterator<Item = (Label, S)> {
        self.parts.into_iter()
    }

    /// Puts `summary` under `label`, or merges it into the one that is there.
    // It is large and seldom called, so inlining it would only lengthen the build.
    #[inline(never)]
    pub fn add(&mut self, label: Label, summary: S) -> Result<()> {
        if label.slice.is_some_and(|(start, end)| start >= end) {
            return Err(Error::parameter("slice", "must start before it ends"));
        }
        match self.empty.check_merges(&summary) {
            // Summaries that cannot merge may still lie side by side under different labels.
            Ok(()) | Err(Error::Unmergeable) => {}
            unlike => return unlike,
        }
        let total = grown(self.total, summary.total())?;
        match self.parts.entry(label) {
            Entry::Occupied(mut held) => held.get_mut().merge(&summary)?,
            Entry::Vacant(free) => _ = free.insert(summary),
        }
        self.total = total;
        Ok(())
    }

    /// Adds each of `other`'s summaries under its label: all of them or, on an error, none.
    pub fn merge(&mut self, other: Self) -> Result<()> {
        self.empty.check_merges(&other.empty)?;
        grown(self.total, other.total)?;
        other.into_summaries().try_for_each(|(label, summary)| self.add(label, summary))
    }

    /// The saved form, which every later version loads.
    pub fn to_bytes(&self) -> Vec<u8> {
        if self.parts.len() == 1
            && let Some(only) = self.parts.get(&Label::default())
        {
            return only.to_bytes();
        }
        let mut out =
            Writer::new(Header { bundle: true, total: self.total, ..self.empty.header() });
        out.bytes(&self.empty.to_bytes());
        out.size(self.parts.len());
        for (label, summary) in &self.parts {
            write_part(label, &summary.to_bytes(), &mut out);
        }
        out.finish()
    }

    /// Loads a saved bundle, or a saved summary as a bundle of one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Some((header, like, mut parts)) = open(bytes)? else {
            return S::from_bytes(bytes).map(Self::from);
        };
        let mut bundle = Self::new(S::from_bytes(like)?);
        parts.try_for_each(|part| {
            let (label, saved) = part?;
            bundle.add(label, S::from_bytes(saved)?)
        })?;
        if bundle.total != header.total {
            return Err(Error::damaged("its parts do not add up to its total"));
        }
        Ok(bundle)
    }
}

/// Each saved summary in a saved [`Bundle`], with its label, to check or load one at a time. A saved
/// summary is its own only part.
///
/// ```
/// use topsketch::{TopK, saved_parts};
///
/// let received = TopK::<str>::with_memory(1 << 30)?.to_bytes();
/// for part in saved_parts(&received)? {
///     let (_label, saved) = part?;
///     assert!(TopK::<str>::from_bytes_within(saved, 1 << 20).is_err());
/// }
/// # Ok::<(), topsketch::Error>(())
/// ```
pub fn saved_parts(bytes: &[u8]) -> Result<impl Iterator<Item = Result<(Label, &[u8])>>> {
    let parts = open(bytes)?.map(|(_, _, parts)| parts);
    let single = parts.is_none().then(|| Ok((Label::default(), bytes)));
    Ok(parts.into_iter().flatten().chain(single))
}

/// A bundle's header, its empty summary and its parts, unless `bytes` are a single summary.
fn open(bytes: &[u8]) -> Result<Option<(Header, &[u8], Parts<'_>)>> {
    let mut reader = Reader::new(bytes)?;
    if !reader.header.bundle {
        return Ok(None);
    }
    let (like, left) = (reader.bytes()?, reader.length()?);
    Ok(Some((reader.header, like, Parts { reader: Some(reader), left })))
}

struct Parts<'a> {
    /// `None` after the last part, or an error.
    reader: Option<Reader<'a>>,
    left: usize,
}

impl<'a> Iterator for Parts<'a> {
    type Item = Result<(Label, &'a [u8])>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut reader = self.reader.take()?;
        if self.left == 0 {
            return reader.whole(|_| Ok(())).err().map(Err);
        }
        let part = read_part(&mut reader);
        (self.left, self.reader) = (self.left - 1, part.is_ok().then_some(reader));
        Some(part)
    }
}

pub(crate) fn write_part(label: &Label, saved: &[u8], out: &mut Writer) {
    out.number(label.slice.is_some().into());
    if let Some((start, end)) = label.slice {
        out.number(start as u64);
        out.number(end as u64);
    }
    out.number(label.group.is_some().into());
    if let Some(group) = &label.group {
        out.bytes(group);
    }
    out.bytes(saved);
}

pub(crate) fn read_part<'a>(reader: &mut Reader<'a>) -> Result<(Label, &'a [u8])> {
    let slice = if reader.flag()? {
        Some((reader.number()? as i64, reader.number()? as i64))
    } else {
        None
    };
    reader.ensure(slice.is_none_or(|(start, end)| start < end), "a slice ends before it starts")?;
    let group = if reader.flag()? { Some(reader.bytes()?.to_vec()) } else { None };
    Ok((Label { slice, group }, reader.bytes()?))
}

impl<S: Summary> From<S> for Bundle<S> {
    fn from(summary: S) -> Self {
        let (empty, total) = (Self::new(summary.clone()).empty, summary.total());
        Self { empty, parts: [(Label::default(), summary)].into(), total }
    }
}
