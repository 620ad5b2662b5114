//! What survives a restart: the objects as of the last checkpoint, and a journal of later changes.
//!
//! A commit hands the `journal`'s new entries to the operating system, which is enough to survive
//! `kill -9`. The `syncer` flushes them to the disk. A `checkpoint` shares the `database` with the
//! journal, in steps so short that no commit waits for long. `docs/operations.md` describes the
//! files.

mod checkpoint;
mod database;
mod dirty;
mod folder;
mod journal;
mod load;
mod syncer;
pub mod v1;
pub mod v2;

use std::sync::Arc;

use anyhow::{Context, Result};
pub use checkpoint::{Checkpoint, Checkpointer, Encoder};
pub use database::Database;
pub use dirty::Dirty;
pub use folder::Folder;
pub use journal::Journal;
pub use load::Stored;
use serde::Serialize;
pub use v1::ReceiptId;
pub use v2::Name;

/// Calls `restore` with everything that `folder` holds. Nothing is written until that has
/// succeeded.
pub fn open(
    folder: Folder,
    restore: impl FnMut(Stored) -> Result<()>,
) -> Result<(Journal, Checkpointer)> {
    let (version, loaded) =
        folder.read(|database, version| Ok((version, load::load(database, version, restore)?)))?;
    let cannot = format!("cannot write to {}", folder.path.display());
    if version < folder::VERSION {
        folder.migrate().map_err(folder::explained).context(cannot.clone())?;
    }
    let database = Arc::new(Database::open(folder).map_err(folder::explained).context(cannot)?);
    Ok((
        Journal::new(database.clone(), loaded.last_entry, loaded.journal_bytes),
        Checkpointer::new(database, loaded.generation, loaded.stale),
    ))
}

/// The checksum of a row. A journal row passes an empty name, and 0 for the generation and the
/// piece.
fn checksum(name: &[u8], generation: i64, piece: i64, bytes: &[u8]) -> u32 {
    let mut hasher =
        crc32fast::Hasher::new_with_initial(generation as u32 ^ (piece as u32).rotate_left(20));
    hasher.update(name);
    hasher.update(bytes);
    hasher.finalize()
}

pub fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("it has no sequence of unknown length")
}
