//! The service's token. It comes from a file, so that it shows in no list of processes.

use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read_token(path: &Path) -> Result<String> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(
        (1..=1024).contains(&token.len()) && token.bytes().all(|byte| matches!(byte, b' '..=b'~')),
        "{} must hold a token: one line of 1 to 1,024 ASCII characters",
        path.display()
    );
    Ok(token.into())
}
