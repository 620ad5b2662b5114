//! The data folder: its lock, and making, checking and opening its database.

use std::fs::{self, File, TryLockError};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OpenFlags};

const DATABASE: &str = "store.sqlite";
const LOG: &str = "store.sqlite-wal";
const UNFINISHED: &str = "new.sqlite";

/// `TSKS`, in the database's header.
const APPLICATION: i32 = 0x5453_4b53;
const VERSION: i32 = 1;

const TABLES: &str = "
    create table objects (name blob primary key, checksum integer not null, bytes blob not null);
    create table journal (number integer primary key, checksum integer not null, changes blob not null);";

/// Locks the folder for as long as the file is open, and makes what is missing.
pub fn claim(folder: &Path) -> Result<File> {
    let cannot = || format!("cannot use {} as the data folder", folder.display());
    fs::create_dir_all(folder).with_context(cannot)?;
    let lock =
        File::options().create(true).append(true).open(folder.join("lock")).with_context(cannot)?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            bail!(
                "{} is in use by another server; stop that one, or give another --data",
                folder.display()
            )
        }
        locked => locked.with_context(cannot)?,
    }
    if !folder.join(DATABASE).try_exists().with_context(cannot)? {
        ensure!(
            !folder.join(LOG).exists(),
            "{} is damaged: it has {LOG} and no {DATABASE}",
            folder.display()
        );
        create(folder).with_context(cannot)?;
    }
    Ok(lock)
}

/// The database gets its name only once it is whole, so an empty one is always damage.
fn create(folder: &Path) -> Result<()> {
    let unfinished = folder.join(UNFINISHED);
    File::create(&unfinished)?;
    let database = Connection::open(&unfinished)?;
    database.execute_batch(&format!(
        "pragma journal_mode = memory; pragma application_id = {APPLICATION}; pragma user_version = {VERSION};
        {TABLES} pragma journal_mode = wal;"
    ))?;
    database.close().map_err(|(_, error)| error)?;
    Ok(fs::rename(unfinished, folder.join(DATABASE))?)
}

/// Checks the database, and lets `read` at it through a connection that cannot write.
pub fn read<T>(folder: &Path, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
    let path = folder.join(DATABASE);
    let damaged = || {
        format!(
            "{} is damaged, and was left as it is; restore a backup, or move the folder away to start empty",
            path.display()
        )
    };
    let database = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .with_context(|| format!("cannot open {}", path.display()))?;
    let number = |name| database.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let (application, version) = (number("application_id"), number("user_version"));
    ensure!(
        application.with_context(damaged)? == APPLICATION,
        "{} is damaged, or not a topsketch store",
        path.display()
    );
    let version = version.with_context(damaged)?;
    ensure!(
        version <= VERSION,
        "{} has format version {version}, which needs a newer topsketch",
        path.display()
    );
    let checked = || {
        let verdict: String = database.query_one("pragma quick_check(1)", [], |row| row.get(0))?;
        ensure!(verdict == "ok", "{verdict}");
        read(&database)
    };
    checked().with_context(damaged)
}

/// Gives the database and its write-ahead log.
pub fn open_to_write(folder: &Path) -> Result<(Connection, File)> {
    let database = Connection::open(folder.join(DATABASE))?;
    // The last statement makes the log exist.
    database.execute_batch(
        "pragma journal_mode = wal; pragma synchronous = normal; pragma wal_autocheckpoint = 8192;
        pragma journal_size_limit = 67108864; select 1 from journal limit 0;",
    )?;
    let log = File::options().write(true).open(folder.join(LOG))?;
    #[cfg(unix)]
    File::open(folder)?.sync_all()?;
    Ok((database, log))
}
