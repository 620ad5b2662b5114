//! The files of a folder, and the `key=value` partitions in their paths.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::{DirEntry, WalkDir};

/// The file at `path`, or every file under the folder there, in the order of their names.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    // Spark and Hadoop leave markers and checksums beside the data.
    let is_data = |entry: &DirEntry| {
        entry.depth() == 0 || !matches!(entry.file_name().as_encoded_bytes(), [b'_' | b'.', ..])
    };
    let mut files = Vec::new();
    for entry in
        WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_data)
    {
        let entry = entry.with_context(|| format!("cannot read {}", path.display()))?;
        if !entry.file_type().is_dir() {
            files.push(entry.into_path());
        } else if let Some(kind) = table_kind(entry.path()) {
            bail!(
                "{} is {kind} table, whose folder also keeps rows that were replaced or deleted; read it with Spark, and chart it with topsketch.spark.top",
                entry.path().display()
            );
        }
    }
    Ok(files)
}

/// Detects a Delta, Hudi or Iceberg table. Their metadata says which files are current, so reading
/// all files would be wrong.
fn table_kind(folder: &Path) -> Option<&'static str> {
    let is_icebergs = |entry: std::fs::DirEntry| {
        entry.file_name().as_encoded_bytes().ends_with(b".metadata.json")
    };
    if folder.join("_delta_log").is_dir() || folder.ends_with("_delta_log") {
        Some("a Delta")
    } else if folder.join(".hoodie").is_dir() {
        Some("a Hudi")
    } else {
        folder.join("metadata").read_dir().ok()?.flatten().any(is_icebergs).then_some("an Iceberg")
    }
}

/// The value of the innermost folder called `name=value` that `path` is in.
pub fn partition(path: &Path, name: &str) -> Option<Vec<u8>> {
    let found = partitions(path).into_iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value)
}

/// The folders called `name=value` that `path` is in, from the outermost. Of two with one name, the
/// inner counts. Hive's null is empty.
pub fn partitions(path: &Path) -> Vec<(String, Vec<u8>)> {
    let mut found = Vec::<(String, _)>::new();
    let folders = path.parent().unwrap_or(Path::new("")).iter();
    for (name, value) in folders.filter_map(|folder| folder.to_str()?.split_once('=')) {
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
        found.retain(|(outer, _)| !outer.eq_ignore_ascii_case(name));
        found.push((name.into(), percent_encoding::percent_decode_str(value).collect()));
    }
    found
}
