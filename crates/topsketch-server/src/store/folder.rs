//! The data folder: its lock and its reserve, and making, checking, migrating and copying its database.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, bail, ensure};
use fs4::FileExt;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};
use topsketch_engine::units::show_size;

const DATABASE: &str = "store.sqlite";
const LOG: &str = "store.sqlite-wal";
const UNFINISHED: &str = "new.sqlite";
const BACKUP: &str = "backup.tmp";

/// Space that is given up when the disk is full, so that a chart can still be deleted.
const RESERVE: &str = "reserve";
const RESERVE_BYTES: u64 = 32 << 20;

/// `TSKS`, in the database's header.
const APPLICATION: i32 = 0x5453_4b53;
pub const VERSION: i32 = 2;

const TABLES: &str = "
    create table pieces (name blob not null, generation integer not null, piece integer not null,
        checksum integer not null, bytes blob not null, unique (name, generation desc, piece));
    create table journal (number integer primary key, checksum integer not null, changes blob not null);
    create table checkpoint (generation integer not null, last_entry integer not null, checksum integer not null);
    insert into checkpoint values (0, 0, 0);";

/// Each object of version 1 is one piece of generation 0, with the checksum that it had.
const FROM_VERSION_1: &str = "
    insert into pieces select name, 0, 0, checksum, bytes from old.objects;
    insert into journal select number, checksum, changes from old.journal;";

/// The locked data folder. No other server can use it while this value lives.
pub struct Folder {
    pub path: PathBuf,
    _lock: File,
    backing_up: Mutex<()>,
}

impl Folder {
    /// Locks the folder, and creates it and its database if they are missing.
    pub fn claim(path: &Path) -> Result<Self> {
        let cannot = || format!("cannot use {} as the data folder", path.display());
        ensure!(
            !path.is_file(),
            "{} is a file; --data is a folder, which has the database as {DATABASE}",
            path.display()
        );
        fs::create_dir_all(path).with_context(cannot)?;
        let lock = File::options()
            .create(true)
            .append(true)
            .open(path.join("lock"))
            .with_context(cannot)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "{} is in use by another server; stop that one, or give another --data",
                    path.display()
                )
            }
            locked => locked.with_context(cannot)?,
        }
        let folder = Self { path: path.into(), _lock: lock, backing_up: Mutex::new(()) };
        _ = fs::remove_file(path.join(BACKUP));
        if !path.join(DATABASE).try_exists().with_context(cannot)? {
            ensure!(
                !path.join(LOG).exists(),
                "{} is damaged: it has {LOG} and no {DATABASE}",
                path.display()
            );
            folder.create(|_| Ok(())).map_err(explained).with_context(cannot)?;
        }
        // SQLite would apply the log to it, and so bring back the very state that the backup was to replace.
        ensure!(
            !(folder.holds_a_backup() && path.join(LOG).metadata().is_ok_and(|log| log.len() > 0)),
            "{} has a backup as {DATABASE}, beside the {LOG} of another database; restore it into an empty folder",
            path.display()
        );
        Ok(folder)
    }

    /// A database that a server has used is marked as having a log, and a backup is not.
    fn holds_a_backup(&self) -> bool {
        let mut header = [0; 19];
        let read =
            File::open(self.path.join(DATABASE)).and_then(|mut file| file.read_exact(&mut header));
        read.is_ok() && header.starts_with(b"SQLite format 3\0") && header[18] == 1
    }

    /// Creates the database under a temporary name, and renames it once it is complete. So an empty
    /// database is always damage, and one that is being replaced stays intact until then.
    fn create(&self, fill: impl FnOnce(&Connection) -> Result<()>) -> Result<()> {
        let unfinished = self.path.join(UNFINISHED);
        let write = || {
            File::create(&unfinished)?;
            let database = Connection::open(&unfinished)?;
            database.execute_batch(&format!(
                "pragma auto_vacuum = incremental; pragma journal_mode = memory; pragma application_id = {APPLICATION};
                pragma user_version = {VERSION}; {TABLES}"
            ))?;
            fill(&database)?;
            database.execute_batch("pragma main.journal_mode = wal")?;
            database.close().map_err(|(_, error)| error)?;
            Ok(fs::rename(&unfinished, self.path.join(DATABASE))?)
        };
        write().inspect_err(|_| _ = fs::remove_file(&unfinished))
    }

    /// Replaces a database of version 1.
    pub fn migrate(&self) -> Result<()> {
        let old = self.path.join(DATABASE);
        // The old log must be gone before the new database takes the name. Closing the connection
        // moves and removes the log.
        let database = Connection::open(&old)?;
        let is_busy: bool =
            database.query_one("pragma wal_checkpoint(truncate)", [], |row| row.get(0))?;
        ensure!(!is_busy, "another program has {DATABASE} open");
        drop(database);
        self.create(|database| {
            database
                .execute("attach cast(? as text) as old", [old.as_os_str().as_encoded_bytes()])?;
            Ok(database.execute_batch(&format!("{FROM_VERSION_1} detach old;"))?)
        })?;
        tracing::info!(version = VERSION, "the data folder was migrated");
        Ok(())
    }

    /// Checks the database, and calls `read` with a read-only connection and the format version.
    pub fn read<T>(&self, read: impl FnOnce(&Connection, i32) -> Result<T>) -> Result<T> {
        let path = self.path.join(DATABASE);
        let blamed = |error: Error| {
            let path = path.display();
            if is_of_the_disk(&error) {
                return explained(error).context(format!("cannot open {path}, which is unharmed"));
            }
            error.context(format!(
                "{path} is damaged, and was left as it is; restore a backup, or move the folder away to start empty"
            ))
        };
        let open = || {
            let database = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            let number = |name| database.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
            anyhow::Ok((number("application_id")?, number("user_version")?, database))
        };
        // Even a read-only connection creates a small file, so on a full disk it needs the reserve.
        let again = |error| match is_full(&error) {
            true => {
                self.drop_reserve();
                open()
            }
            false => Err(error),
        };
        let (application, version, database) = open().or_else(again).map_err(blamed)?;
        ensure!(
            application == APPLICATION,
            "{} is damaged, or not a topsketch store",
            path.display()
        );
        ensure!(
            version <= VERSION,
            "{} has format version {version}, which needs a newer topsketch",
            path.display()
        );
        let checked = || {
            let verdict: String =
                database.query_one("pragma quick_check(1)", [], |row| row.get(0))?;
            ensure!(verdict == "ok", "{verdict}");
            read(&database, version)
        };
        checked().map_err(blamed)
    }

    /// A copy of the database as of its last commit, in a file that has no name. Commits go on meanwhile.
    pub fn backup(&self) -> Result<File> {
        let (_guard, copy) = (self.backing_up.lock(), self.path.join(BACKUP));
        let database = Connection::open_with_flags(
            self.path.join(DATABASE),
            OpenFlags::SQLITE_OPEN_READ_ONLY,
        )?;
        let size = "select (page_count - freelist_count) * page_size
            from pragma_page_count, pragma_freelist_count, pragma_page_size";
        let bytes = database.query_one(size, [], |row| row.get::<_, i64>(0))? as u64;
        // The copy must not take the space that writes need.
        ensure!(
            self.free_bytes() > bytes + RESERVE_BYTES,
            "it needs {} free on the data folder's disk",
            show_size((bytes + RESERVE_BYTES) as usize)
        );
        let copied =
            database.execute("vacuum into cast(? as text)", [copy.as_os_str().as_encoded_bytes()]);
        let file = copied.map_err(Error::from).and_then(|_| Ok(File::open(&copy)?));
        _ = fs::remove_file(&copy);
        file.map_err(explained)
    }

    pub fn connect(&self) -> Result<Connection> {
        let database = Connection::open(self.path.join(DATABASE))?;
        // The last statement makes the log exist.
        database.execute_batch(
            "pragma journal_mode = wal; pragma synchronous = normal; pragma wal_autocheckpoint = 0;
            pragma journal_size_limit = 67108864; select 1 from journal limit 0;",
        )?;
        Ok(database)
    }

    /// The files of the database and of its write-ahead log, to sync.
    pub fn files(&self) -> io::Result<(File, File)> {
        #[cfg(unix)]
        File::open(&self.path)?.sync_all()?;
        let open = |name| File::options().write(true).open(self.path.join(name));
        Ok((open(DATABASE)?, open(LOG)?))
    }

    pub fn free_bytes(&self) -> u64 {
        fs4::available_space(&self.path).unwrap_or(u64::MAX)
    }

    /// Reserves disk space, at most half of what is free. A failure is ignored, since the server
    /// works without it.
    pub fn make_reserve(&self) {
        if let Ok(file) = File::create_new(self.path.join(RESERVE))
            && file.allocate(RESERVE_BYTES.min(self.free_bytes() / 2)).is_err()
        {
            self.drop_reserve();
        }
    }

    pub fn drop_reserve(&self) {
        _ = fs::remove_file(self.path.join(RESERVE));
    }
}

fn sqlite_code(error: &Error) -> Option<ffi::Error> {
    error.downcast_ref::<rusqlite::Error>()?.sqlite_error().copied()
}

fn is_full(error: &Error) -> bool {
    let writes = [
        ffi::SQLITE_FULL,
        ffi::SQLITE_IOERR_WRITE,
        ffi::SQLITE_IOERR_SHMSIZE,
        ffi::SQLITE_IOERR_SHMOPEN,
    ];
    sqlite_code(error).is_some_and(|code| writes.contains(&code.extended_code.get()))
        || error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == ErrorKind::StorageFull)
}

/// Whether the error comes from the disk or from permissions, not from the database's content.
fn is_of_the_disk(error: &Error) -> bool {
    use ErrorCode::{CannotOpen, DiskFull, ReadOnly, SystemIoFailure};
    sqlite_code(error).is_some_and(|error| {
        matches!(error.code, CannotOpen | DiskFull | ReadOnly | SystemIoFailure)
    })
}

pub fn explained(error: Error) -> Error {
    if is_full(&error) { error.context("the disk is full") } else { error }
}
