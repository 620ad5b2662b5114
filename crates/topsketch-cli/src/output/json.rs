//! JSON, an object a line.

use std::io::{self, Write};

use serde_json::{Map, Value, json};
use topsketch_input::time;

use super::Sheet;

/// Sets `name` to `bytes` as text. If they are not UTF-8, the true ones go in `name_hex`.
pub fn set_bytes(object: &mut Map<String, Value>, name: &str, bytes: &[u8]) {
    object.insert(name.into(), String::from_utf8_lossy(bytes).into());
    if str::from_utf8(bytes).is_err() {
        object.insert(format!("{name}_hex"), hex::encode(bytes).into());
    }
}

pub fn chart(sheet: &Sheet) -> Map<String, Value> {
    let mut chart = Map::from_iter([("group".into(), Value::Null)]);
    sheet.label.group.iter().for_each(|group| set_bytes(&mut chart, "group", group));
    let (start, end) =
        sheet.label.slice.map(|(start, end)| (time::show(start), time::show(end))).unzip();
    let rows = sheet.rows.iter().map(|line| {
        let mut row = Map::new();
        set_bytes(&mut row, "key", &line.key);
        let numbers = [("count", line.count), ("lower", line.lower), ("upper", line.upper)];
        row.extend(numbers.map(|(name, number)| (name.into(), number.into())));
        row.insert("certain".into(), line.certain.into());
        row
    });
    let fields = [
        ("start", Some(json!(start))),
        ("end", Some(json!(end))),
        ("total", Some(sheet.total.into())),
        ("unlisted_max", Some(sheet.unlisted_max.into())),
        ("threshold", sheet.threshold.map(Value::from)),
        ("complete", sheet.is_complete().map(Value::from)),
        ("skipped", (sheet.skipped > 0).then(|| sheet.skipped.into())),
        ("late", (sheet.late > 0).then(|| sheet.late.into())),
        ("partial", sheet.partial.then_some(true.into())),
        ("rows", Some(rows.collect())),
    ];
    chart.extend(fields.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    chart
}

/// JSON leaves the control characters from U+007F on as they are, and terminals act on them.
pub fn write(out: &mut impl Write, object: Map<String, Value>) -> io::Result<()> {
    let line = Value::from(object).to_string();
    let mut start = 0;
    for (at, control) in line.match_indices(char::is_control) {
        write!(out, "{}\\u{:04x}", &line[start..at], control.chars().map(u32::from).sum::<u32>())?;
        start = at + control.len();
    }
    writeln!(out, "{}", &line[start..])
}
