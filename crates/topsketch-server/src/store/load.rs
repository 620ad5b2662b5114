//! Reads a store of any version.

use anyhow::{Result, ensure};
use rusqlite::Connection;

use super::checkpoint::GONE;
use super::{Name, checksum, v2};

/// What a store held, in the order in which to restore it.
pub enum Stored<'a> {
    Object(Name, &'a [u8]),
    Entry(v2::Entry<'a>),
}

#[derive(Default)]
pub struct Loaded {
    /// The generation of the last complete checkpoint.
    pub generation: i64,
    /// The names that have stale pieces, or pieces of an unfinished checkpoint.
    pub stale: Vec<Vec<u8>>,
    pub last_entry: i64,
    pub journal_bytes: usize,
}

pub fn load(
    database: &Connection,
    version: i32,
    mut restore: impl FnMut(Stored) -> Result<()>,
) -> Result<Loaded> {
    let mut loaded = Loaded::default();
    let mut pieces = "select name, 0, 0, checksum, bytes from objects order by name";
    if version > 1 {
        pieces = "select name, generation, piece, checksum, bytes from pieces order by name, generation desc, piece";
        let (generation, last_entry, sum) =
            database.query_one("select * from checkpoint", [], |row| {
                <(i64, i64, u32)>::try_from(row)
            })?;
        ensure!(
            sum == checksum(&[], generation, last_entry, &[]),
            "the checkpoint's checksum is wrong"
        );
        (loaded.generation, loaded.last_entry) = (generation, last_entry);
    }
    load_objects(database, pieces, &mut loaded, &mut restore)?;

    let mut journal = database.prepare(
        "select number, checksum, changes from journal where number > ? order by number",
    )?;
    let mut rows = journal.query([loaded.last_entry])?;
    while let Some(row) = rows.next()? {
        let mut changes = row.get_ref(2)?.as_blob()?;
        ensure!(
            checksum(&[], 0, 0, changes) == row.get::<_, u32>(1)?,
            "the journal's checksum is wrong"
        );
        loaded.last_entry = row.get(0)?;
        loaded.journal_bytes += changes.len();
        while !changes.is_empty() {
            let (change, rest) = postcard::take_from_bytes(changes)?;
            restore(Stored::Entry(change))?;
            changes = rest;
        }
    }
    Ok(loaded)
}

/// An object is the pieces of its newest generation that a checkpoint has finished.
fn load_objects(
    database: &Connection,
    query: &str,
    loaded: &mut Loaded,
    restore: &mut impl FnMut(Stored) -> Result<()>,
) -> Result<()> {
    let mut finish = |name: &[u8], object: Vec<u8>| match object.is_empty() {
        true => Ok(()),
        false => restore(Stored::Object(postcard::from_bytes(name)?, &object)),
    };
    let (mut current, mut newest, mut object) = (Vec::new(), None, Vec::new());
    let mut pieces = database.prepare(query)?;
    let mut rows = pieces.query([])?;
    while let Some(row) = rows.next()? {
        let (name, bytes) = (row.get_ref(0)?.as_blob()?, row.get_ref(4)?.as_blob()?);
        let (generation, piece) = (row.get(1)?, row.get(2)?);
        ensure!(
            checksum(name, generation, piece, bytes) == row.get::<_, u32>(3)?,
            "an object's checksum is wrong"
        );
        if name != current {
            finish(&current, std::mem::take(&mut object))?;
            (current, newest) = (name.into(), None);
        }
        if generation <= loaded.generation
            && generation == *newest.get_or_insert(generation)
            && piece != GONE
        {
            object.extend_from_slice(bytes);
        } else if loaded.stale.last() != Some(&current) {
            loaded.stale.push(current.clone());
        }
    }
    finish(&current, object)
}
