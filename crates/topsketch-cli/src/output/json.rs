//! JSON, an object a line.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Map, Value};
use topsketch_wire::json::spelt;

/// Sets `name` to `bytes` as text. If they are not UTF-8, the true ones go in `name_hex`.
pub fn set_bytes(object: &mut Map<String, Value>, name: &str, bytes: &[u8]) {
    let (text, hex) = spelt(bytes);
    object.insert(name.into(), text.into());
    object.extend(hex.map(|hex| (format!("{name}_hex"), hex.into())));
}

/// JSON leaves the control characters from U+007F on as they are, and terminals act on them.
pub fn write(out: &mut impl Write, object: &impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(object)?;
    let mut start = 0;
    for (at, control) in line.match_indices(char::is_control) {
        write!(out, "{}\\u{:04x}", &line[start..at], control.chars().map(u32::from).sum::<u32>())?;
        start = at + control.len();
    }
    writeln!(out, "{}", &line[start..])
}
