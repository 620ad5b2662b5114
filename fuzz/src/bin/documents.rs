//! JSON and packet captures.

#![no_main]

use serde_json::Value;
use topsketch_fuzz::{check_parts, read};
use topsketch_input::{Format, Options};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [mode, cut, text @ ..] = bytes else { return };
    let (format, field, weight) = match mode % 3 {
        0 => (Format::Json, "a", None),
        1 => (Format::Json, "a.b", Some("c".into())),
        _ => (Format::Pcap, "flow", Some("bytes".into())),
    };
    let options =
        Options { format: Some(format), fields: vec![field.into()], weight, ..Options::default() };
    check_parts(text, &options, (*cut).into());
    if let Ok(Value::Object(record)) = serde_json::from_slice(text)
        && let Some(Value::String(key)) = record.get("a")
        && field == "a"
        && !key.is_empty()
    {
        assert_eq!(
            read(text, &options, None).expect("it is sound").0,
            [(key.as_bytes().into(), 1)]
        );
    }
});
